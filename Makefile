# `make run` and `make test` install what they need: Debian's packages, and Python's into .venv.

PYTHON ?= python3
ROLE := device
MODEL :=
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

DEVICE_PACKAGES := python3-venv libportaudio2
TEST_PACKAGES := chromium ffmpeg firefox-esr fonts-dejavu-core git libasound2-plugins libatomic1 mosquitto \
	openssl pulseaudio-utils strace systemd

# Installs those of the packages that are missing, and never removes one to make room.
define apt_install
	@if ! command -v apt-get >/dev/null; then \
		echo "This is not Debian. If a step fails, install the equivalents of: $(1)"; \
	elif [ $$(dpkg-query -W -f '$${Status}\n' $(1) 2>/dev/null | grep -c 'ok installed') \
			-lt $(words $(1)) ]; then \
		echo "Installing Debian's $(1)"; \
		$(SUDO) apt-get -qq update && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
			apt-get -qq install --no-install-recommends --no-remove $(1) $(2); \
	fi
endef

.PHONY: run test lint install device-packages test-packages

run: .venv/device.done
	@$(BIN)/escalation-monitor run $(ARGS)

test: .venv/dev.done test-packages
	$(BIN)/pytest $(ARGS)

lint: .venv/dev.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Debian's own Python, because a service cannot see one that lies in a home folder.
install: device-packages
	@$(if $(filter desktop,$(ROLE)),,$(SUDO)) /usr/bin/python3 systemd/install.py \
		--role $(ROLE) $(MODEL:%=--model %)

device-packages:
	$(call apt_install,$(DEVICE_PACKAGES))

# A PipeWire desktop refuses pulseaudio, and Debian has no mediamtx. Their tests then skip.
test-packages: | $(BIN)/pip
	$(call apt_install,$(TEST_PACKAGES))
	$(call apt_install,pulseaudio,|| echo "Going on without pulseaudio.")
	@if [ ! -e $(BIN)/mediamtx ] && command -v micromamba >/dev/null; then \
		micromamba create -y -q -p "$(CURDIR)/.venv/conda" -c conda-forge mediamtx && \
		ln -sf ../conda/bin/mediamtx $(BIN)/mediamtx; \
	fi

$(BIN)/pip: | device-packages
	$(PYTHON) -m venv .venv

.venv/device.done: pyproject.toml | $(BIN)/pip
	@echo "Installing Python packages into .venv"
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev.done: pyproject.toml | $(BIN)/pip
	@echo "Installing Python packages into .venv"
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/device.done
