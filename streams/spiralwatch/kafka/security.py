"""TLS and SASL for every client. Imports no Kafka client."""

import logging
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spiralwatch.kafka.errors import InvalidSettings
from spiralwatch.kafka.login.msk import MskSigner, find_region, require_signer
from spiralwatch.kafka.login.oauth import Issuer, TokenFile
from spiralwatch.kafka.login.tokens import TokenSource
from spiralwatch.text.os_errors import cause_and_cure

if TYPE_CHECKING:
    from spiralwatch.kafka.login.provider import TokenProvider

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT")
OAUTH, MSK_IAM = "OAUTHBEARER", "AWS_MSK_IAM"

_PASSWORD_SETTINGS = ("sasl_username", "sasl_password")
_ISSUER_SETTINGS = ("oauth_token_url", "oauth_client_id", "oauth_client_secret", "oauth_scope", "oauth_ca")
_SETTINGS_OF = {
    **dict.fromkeys(("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), _PASSWORD_SETTINGS),
    OAUTH: (*_ISSUER_SETTINGS, "oauth_token_file", "sasl_extensions"),
    MSK_IAM: ("aws_region",),
}
MECHANISMS = tuple(_SETTINGS_OF)
_EXTENSION = re.compile(r"(?!auth=)([A-Za-z]+)=([ -~]+)")  # RFC 7628, section 3.1


class _Secret(str):
    """Stays hidden when the options that hold it are printed."""

    def __repr__(self) -> str:
        return "'***'"


def _is_not_a_login(record: logging.LogRecord) -> bool:
    arguments = record.args if isinstance(record.args, tuple) else ()
    return not any(type(argument).__name__.startswith("SaslAuthenticate") for argument in arguments)


# At the debug level aiokafka logs every request whole, and a login holds the password or the token.
logging.getLogger("aiokafka.conn").addFilter(_is_not_a_login)


@dataclass(frozen=True, kw_only=True)
class Security:
    protocol: str | None = None
    """One of PROTOCOLS. None means SASL_SSL with a login, SSL with a TLS file, and otherwise PLAINTEXT."""
    tls_ca: Path | None = None
    """None means the authorities that the system trusts."""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    """None if `tls_cert` holds the key too."""
    tls_key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    oauth_token_url: str | None = field(default=None, repr=False)
    oauth_client_id: str | None = None
    oauth_client_secret: str | None = field(default=None, repr=False)
    oauth_scope: str | None = None
    oauth_ca: Path | None = None
    """For the issuer. None means the authorities that the system trusts."""
    oauth_token_file: Path | None = field(default=None, repr=False)
    """In place of an issuer. It is read at each login."""
    sasl_extensions: str | None = None
    """NAME=VALUE pairs, with commas between."""
    aws_region: str | None = None
    """None means that of the broker's host name, or else of AWS's own variables."""

    def __post_init__(self) -> None:
        check_choice("--security-protocol", self.protocol, PROTOCOLS)
        check_choice("--sasl-mechanism", self.sasl_mechanism, MECHANISMS)
        if self._has_login and not self.uses_sasl:
            raise InvalidSettings(f"--security-protocol {self.protocol} ignores the SASL login; use SASL_SSL")
        if self._has_tls_files and not self.uses_tls:
            raise InvalidSettings(
                f"--security-protocol {self.protocol} ignores the TLS files; leave out one or the other"
            )
        if self.tls_key and not self.tls_cert:
            raise InvalidSettings("--tls-key needs its certificate; add --tls-cert")
        if self.uses_sasl:
            self._check_login()
        _ = self.ssl_context  # A bad file is refused now, not at the first connection.

    @property
    def protocol_in_use(self) -> str:
        return self.protocol or (
            "SASL_SSL" if self._has_login else "SSL" if self._has_tls_files else "PLAINTEXT"
        )

    @property
    def uses_tls(self) -> bool:
        return self.protocol_in_use.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.protocol_in_use.startswith("SASL")

    @cached_property
    def ssl_context(self) -> ssl.SSLContext | None:
        """Always verifies the broker's certificate and host name."""
        if not self.uses_tls:
            return None
        context = _trusting("--tls-ca", self.tls_ca)
        for flag, path in {"--tls-cert": self.tls_cert, "--tls-key": self.tls_key}.items():
            if path:
                _check_readable(flag, path)
        if self.tls_cert:
            self._load_identity(context, self.tls_cert)
        return context

    @cached_property
    def tokens(self) -> "TokenProvider | None":
        """None unless the login is by token."""
        from spiralwatch.kafka.login.provider import TokenProvider

        return TokenProvider(self._token_source, self._extensions()) if self._token_source else None

    def for_brokers(self, addresses: Iterable[str]) -> Self:
        """With what their names tell filled in."""
        if self.sasl_mechanism == MSK_IAM and not self.aws_region:
            return replace(self, aws_region=find_region(addresses))
        return self

    def client_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"security_protocol": self.protocol_in_use, "ssl_context": self.ssl_context}
        if not self.uses_sasl:
            return options
        from spiralwatch.kafka.login.sessions import heed_logins

        heed_logins()
        if self.tokens:
            return options | {"sasl_mechanism": OAUTH, "sasl_oauth_token_provider": self.tokens}
        return options | {
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": _Secret(self.sasl_password),
        }

    @property
    def _has_login(self) -> bool:
        return bool(self.sasl_mechanism or self._given(*chain(*_SETTINGS_OF.values())))

    @property
    def _has_tls_files(self) -> bool:
        return bool(self.tls_ca or self.tls_cert or self.tls_key)

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name)]

    def _check_login(self) -> None:
        if not self.sasl_mechanism:
            raise InvalidSettings(f"SASL needs --sasl-mechanism, one of {', '.join(MECHANISMS)}")
        for name in self._given(*chain(*_SETTINGS_OF.values())):
            if name not in _SETTINGS_OF[self.sasl_mechanism]:
                raise InvalidSettings(
                    f"{self.sasl_mechanism} ignores {_spelt(name)}; leave out one or the other"
                )
        if self.sasl_mechanism == MSK_IAM:
            require_signer()
            if not self.uses_tls:
                raise InvalidSettings(f"{MSK_IAM} needs TLS; leave out --security-protocol")
        if self.sasl_mechanism in (OAUTH, MSK_IAM):
            _ = self._token_source, self._extensions()
        elif not self.sasl_username:
            raise InvalidSettings("SASL needs a user; add --sasl-username")
        elif not self.sasl_password:
            raise InvalidSettings(
                "SASL needs a password; set SPIRALWATCH_SASL_PASSWORD or --sasl-password-file"
            )

    @cached_property
    def _token_source(self) -> TokenSource | None:
        if self.sasl_mechanism != OAUTH:
            return MskSigner(self.aws_region) if self.aws_region else None
        if self.oauth_token_file:
            if ignored := self._given(*_ISSUER_SETTINGS):
                raise InvalidSettings(
                    f"--oauth-token-file ignores {_spelt(ignored[0])}; leave out one or the other"
                )
            return TokenFile(Path(self.oauth_token_file))
        if not (self.oauth_token_url and self.oauth_client_id):
            raise InvalidSettings(
                f"{OAUTH} needs --oauth-token-url and --oauth-client-id, or --oauth-token-file"
            )
        if not self.oauth_client_secret:
            raise InvalidSettings(
                f"{OAUTH} needs a secret; set SPIRALWATCH_OAUTH_CLIENT_SECRET or --oauth-client-secret-file"
            )
        context = _trusting("--oauth-ca", self.oauth_ca)
        return Issuer(
            self.oauth_token_url, self.oauth_client_id, self.oauth_client_secret, self.oauth_scope, context
        )

    def _extensions(self) -> dict[str, str]:
        extensions = {}
        for pair in filter(None, map(str.strip, (self.sasl_extensions or "").split(","))):
            if not (match := _EXTENSION.fullmatch(pair)):
                raise InvalidSettings(
                    "--sasl-extensions needs NAME=VALUE pairs, with commas; a name is letters, and not auth"
                )
            extensions[match[1]] = match[2]
        return extensions

    def _load_identity(self, context: ssl.SSLContext, certificate: Path) -> None:
        key, encrypted = self.tls_key or certificate, False

        def password() -> str:  # Without this, OpenSSL would prompt on the terminal.
            nonlocal encrypted
            encrypted = True
            return self.tls_key_password or ""

        try:
            context.load_cert_chain(certificate, key, password)
        except (ssl.SSLError, ValueError) as error:
            if "MISMATCH" in str(error):
                problem = (
                    f"the key in {key} is not that of the certificate {certificate}; give a matching pair"
                )
            elif encrypted:
                problem = (
                    f"the key in {key} is encrypted, and its password is missing or wrong; "
                    "set SPIRALWATCH_TLS_KEY_PASSWORD or --tls-key-password-file"
                )
            else:
                problem = f"no certificate in {certificate} or no key in {key}; give both as PEM"
            raise InvalidSettings(problem) from None


def check_choice(flag: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InvalidSettings(f"{flag} cannot be {value!r}; choose from {', '.join(choices)}")


def _spelt(setting: str) -> str:
    secrets = {"sasl_password": "the SASL password", "oauth_client_secret": "the client secret"}
    return secrets.get(setting) or "--" + setting.replace("_", "-")


def _trusting(flag: str, authorities: Path | None) -> ssl.SSLContext:
    if authorities:
        _check_readable(flag, authorities)
    try:
        return ssl.create_default_context(cafile=authorities)
    except ssl.SSLError:
        raise InvalidSettings(f"{flag} {authorities} holds no certificate; give a PEM file") from None


def _check_readable(flag: str, path: Path) -> None:
    try:
        Path(path).open("rb").close()
    except OSError as error:
        # Not the path: a key's own text is an easy thing to put in its variable.
        raise InvalidSettings(f"cannot read the file that {flag} names: {cause_and_cure(error)}") from None
