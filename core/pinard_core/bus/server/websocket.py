"""The TLS websocket by which other machines reach the vignoble's own server.

Pinard makes its own certificate. An invitation carries it, so no authority is needed.
`cryptography` is imported where it is used: every command loads this module, and few need it.
"""

import ipaddress
import socket
import ssl
from datetime import timedelta
from pathlib import Path

from pinard_core.config.servers import Listen
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.names import digest
from pinard_core.model.record import Record, utc_now
from pinard_core.system.files import write_through

# Every laptop would have to join again after it.
_LIFE = timedelta(days=20 * 365)


def self_signed(host: str) -> tuple[bytes, bytes]:
    """The certificate and its key, as PEM."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    try:
        named: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        named = x509.DNSName(host)
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "pinard")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        # A laptop's clock may be behind.
        .not_valid_before(utc_now() - timedelta(days=1))
        .not_valid_after(utc_now() + _LIFE)
        .add_extension(x509.SubjectAlternativeName([named]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate.public_bytes(Encoding.PEM), private


class Entrance(Record):
    url: str
    # What a client must trust, as PEM. Empty: the system's authorities.
    ca: str
    socket: str
    certificate: str
    key: str


def prepare(vignoble: Vignoble, listen: Listen) -> Entrance:
    """Checks all that would stop the server from starting, which would take the whole bus with it."""
    if listen.certificate and listen.key:
        certificate, key = (vignoble.root / path.expanduser() for path in (listen.certificate, listen.key))
        trusted = listen.ca and vignoble.root / listen.ca.expanduser()
    else:
        certificate, key = _own_pair(vignoble, listen.host)
        trusted = certificate
    try:
        # With no password given, a locked key would prompt at the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise ConfigError(
            f"{certificate} and {key} must be a certificate and its unlocked key, as PEM ({error.strerror})."
        ) from None
    ipv6 = ":" in listen.interface
    where = f"[{listen.interface}]:{listen.port}" if ipv6 else f"{listen.interface}:{listen.port}"
    try:
        family = socket.AF_INET6 if ipv6 else socket.AF_INET
        socket.create_server((listen.interface, listen.port), family=family).close()
    except OSError as error:
        raise ConfigError(f"Cannot listen on {where}: {error.strerror}.") from None
    ca = authority(trusted) if trusted else ""
    return Entrance(url=listen.address, ca=ca, socket=where, certificate=str(certificate), key=str(key))


def authority(file: Path) -> str:
    """The file's authorities and nothing else: it goes into codes, and the file may hold a key too."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        found = x509.load_pem_x509_certificates(file.read_bytes())
    except (OSError, ValueError):
        raise ConfigError(f"{file} must be a readable file of certificates, as PEM.") from None
    return b"".join(certificate.public_bytes(Encoding.PEM) for certificate in found).decode()


def _own_pair(vignoble: Vignoble, host: str) -> tuple[Path, Path]:
    certificate, key = (vignoble.state / "bus" / f"tls-{digest(host, 8)}.{end}" for end in ("crt", "key"))
    if not certificate.exists():
        public, private = self_signed(host)
        write_through(key, private)
        write_through(certificate, public)
    return certificate, key
