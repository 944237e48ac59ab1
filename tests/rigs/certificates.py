"""Certificates for servers that tests start on loopback."""

import subprocess
from pathlib import Path


def make_certificates(folder: Path) -> None:
    """server.pem is for 127.0.0.1, and signed by ca.pem, not by other.pem."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    usage = "-addext keyUsage=keyCertSign"
    for name, options in {"ca": usage, "other": usage, "server": signed}.items():
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
