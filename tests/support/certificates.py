import subprocess

from support.programs import find_program


def make_certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(
        [find_program("openssl"), *request.split(), *names], check=True, capture_output=True
    )
    return certificate, key


def make_authority(folder):
    """An authority, and a certificate for 127.0.0.1 from it with its key.

    As in Mosquitto's manual, the authority has no key usage, which strict checking demands.
    """
    authority, certificate, key = (folder / f"{name}.pem" for name in ("ca", "signed", "its-key"))
    (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
    new = "-new -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    for command in (
        f"req {new} -x509 -extensions v3_ca -subj /CN=authority -keyout ca.key -out ca.pem",
        f"req {new} -subj /CN=127.0.0.1 -keyout its-key.pem -out request",
        "x509 -req -in request -CA ca.pem -CAkey ca.key -extfile names -out signed.pem",
    ):
        openssl = [find_program("openssl"), *command.split()]
        subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
    return authority, certificate, key
