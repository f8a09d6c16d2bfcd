"""Finds out why a connection failed. aiokafka reports every cause as "unable to bootstrap".

Only the addresses in `--broker` are tried again, and not those that a broker advertises.
"""

import asyncio
import ssl

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from spiralwatch.kafka.login.sessions import TokenRefused
from spiralwatch.kafka.login.tokens import NoToken
from spiralwatch.kafka.security import Security
from spiralwatch.kafka.settings import KafkaSettings

_PATIENCE_SECONDS = 5
_WRONG_NAME = {62, 64}  # OpenSSL's codes for a host name and an IP address
_OUT_OF_DATE = {9, 10}


async def why_refused(settings: KafkaSettings) -> str | None:
    """Connect once more, and give the cause and the cure. None if it is no matter of security."""
    try:
        if tokens := settings.security.tokens:
            await tokens.token()
    except NoToken as error:
        return str(error)
    hosts = collect_hosts(settings.bootstrap_servers, randomize=False)
    causes = await asyncio.gather(*(_try(host, port, settings.security) for host, port, _ in hosts))
    for (host, port, _), cause in zip(hosts, causes, strict=True):
        if cause:
            return f"Kafka at {host}:{port} {cause}"
    return None


async def _try(host: str, port: int, security: Security) -> str | None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return await _converse(host, port, security)
    except TimeoutError:
        return None


async def _converse(host: str, port: int, security: Security) -> str | None:
    try:
        connection = await create_conn(host, port, client_id="spiralwatch", **security.client_options())
    except (OSError, errors.KafkaError) as error:
        return _login_fault(error, security) or await _transport_fault(error, host, port, security)
    try:
        await connection.send(MetadataRequest([]))
    except errors.KafkaError:
        # A SASL listener tells anyone its versions, and hangs up at the next request.
        if not security.uses_sasl:
            return "wants a SASL login; give --sasl-mechanism, and a user and password or a source of tokens"
        # A broker that allows for clock skew admits a token that has just expired, to a session of no length.
        if security.tokens:
            return security.tokens.note_refused()
    finally:
        connection.close()
    return None


def _login_fault(error: Exception, security: Security) -> str | None:
    match error:
        case TokenRefused():
            return str(error.args[0])
        case errors.SaslAuthenticationFailed():
            password = security.sasl_password or ""
            hint = ", which starts or ends with white space" if password != password.strip() else ""
            return (
                f"refused the {security.sasl_mechanism} login of {security.sasl_username}; "
                f"check the user name and the password{hint}"
            )
        case errors.UnsupportedSaslMechanismError():
            return f"does not offer {security.sasl_mechanism}; choose another --sasl-mechanism"
        case errors.IllegalSaslStateError():
            return "takes no SASL login on this port; use its SASL port, or leave out the login"
    return None


async def _transport_fault(error: Exception, host: str, port: int, security: Security) -> str | None:
    if isinstance(error, ssl.SSLCertVerificationError):
        return _certificate_fault(error, host)
    if not isinstance(error, errors.KafkaConnectionError | ssl.SSLError | ConnectionResetError):
        return None
    speaks_tls = await _speaks_tls(host, port)
    if speaks_tls is None or not (speaks_tls or security.uses_tls):
        return None
    if not security.uses_tls:
        protocol = "SASL_SSL" if security.uses_sasl else "SSL"
        return f"expects TLS; give --security-protocol {protocol}, and --tls-ca for a private authority"
    if not speaks_tls:
        protocol = "SASL_PLAINTEXT" if security.uses_sasl else "PLAINTEXT"
        return f"does not speak TLS; use its TLS port, or go unencrypted with --security-protocol {protocol}"
    if security.tls_cert:
        return f"hung up on the client certificate {security.tls_cert}; give a current one that it trusts"
    return (
        "hung up after the TLS handshake, so it may want a client certificate; give --tls-cert and --tls-key"
    )


def _certificate_fault(error: ssl.SSLCertVerificationError, host: str) -> str:
    if error.verify_code in _WRONG_NAME:
        return f"has a certificate that is not for {host}; give --broker a name that the certificate holds"
    if error.verify_code in _OUT_OF_DATE:
        return "has a certificate that is out of date; renew it, or check this machine's clock"
    return (
        f"has a certificate that is not trusted ({error.verify_message}); "
        "give the certificate of its authority with --tls-ca"
    )


async def _speaks_tls(host: str, port: int) -> bool | None:
    """Trusting no one, a handshake ends at the server's certificate. None if nothing listens."""
    try:
        _, writer = await asyncio.open_connection(host, port, ssl=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except ssl.SSLCertVerificationError:
        return True
    except (ssl.SSLError, ConnectionResetError):
        return False
    except OSError:
        return None
    writer.close()
    return True
