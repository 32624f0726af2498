"""``escalation-monitor hub``"""

import argparse

from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.config.settings import MqttSettings
from escalation_monitor.daemon import service
from escalation_monitor.errors import ConfigError
from escalation_monitor.fleet.hub import Hub


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "host", "port")
    parser.add_argument("--broker", metavar="HOST", help="the MQTT broker, in place of mqtt.host")


def main(options: argparse.Namespace) -> int:
    config = load_config(options, hub=True)
    if options.broker:
        config.mqtt = config.mqtt or MqttSettings(host=options.broker)
        config.mqtt.host = options.broker
    if config.mqtt is None:
        raise ConfigError("a hub needs a broker: give --broker HOST, or [mqtt] in --config FILE")
    service.verify(config, hub=True)
    service.serve(config, Hub)
