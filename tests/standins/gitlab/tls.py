"""A private certificate authority, and a certificate from it."""

import ssl
import subprocess

_NEW = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"


def server_context(folder, name="IP:127.0.0.1"):
    """Leaves the authority's certificate in ca.pem."""
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=gitlab -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        f" -addext subjectAltName={name} -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(["openssl", *f"{_NEW} {options}".split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context
