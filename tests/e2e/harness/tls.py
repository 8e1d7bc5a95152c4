"""A certificate for loopback, and servers that use it."""

import ssl
import subprocess


def make_certificate(folder, names="IP:127.0.0.1"):
    """Leaves private.key and public.crt there, as MinIO names them, and gives the latter."""
    folder.mkdir(parents=True, exist_ok=True)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=local -keyout private.key"
    more = f"-addext subjectAltName={names} -addext basicConstraints=CA:FALSE -out public.crt"
    command = ["openssl", *request.split(), *more.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "public.crt"


def secure(server, certificate, client_certificate=None):
    """Has a server that is not yet serving speak TLS, and perhaps demand that of its clients."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("private.key"))
    if client_certificate:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(client_certificate)
    server.socket = context.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
    return server
