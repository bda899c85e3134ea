"""The wire's AWS channel: any number of reads, and the one permitted write."""

import http.client
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from botocore import xform_name
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError
from botocore.parsers import ResponseParserError

from foreshow.adapters.aws.channel import catalogue, transport, values
from foreshow.adapters.aws.channel.cloud import Cloud, Identity
from foreshow.adapters.aws.channel.logins import Login
from foreshow.adapters.aws.channel.quotas import Manner, reading_as
from foreshow.adapters.kit import Denied, Gateway, Link, Refused, Request, Unreachable, Write, brief

_TRANSIENT = re.compile(
    r"Throttl|TooManyRequests|(Request|Bandwidth)LimitExceeded|^LimitExceededException|ProvisionedThroughputExceeded"
    r"|SlowDown|PriorRequestNotComplete|RequestTimeout|^(Service)?Unavailable|^Internal|^NoAnswer"
)


class AwsError(Denied):
    """A read that got an error, or no answer. One that `is_transient` may work if it is tried again."""

    def __init__(self, operation: str, code: str, message: str, status: int = 400) -> None:
        self.code, self.message = code, message
        self.is_transient = status in (408, 429, 500, 502, 503, 504) or bool(_TRANSIENT.search(code))
        said = brief(f"{code}: {message}".rstrip(": ."), 300)
        super().__init__(f"{operation} failed{' for now' if self.is_transient else ''} ({said}).")


class Aws(Gateway):
    errors = (http.client.HTTPException,)

    def __init__(self, cloud: Cloud, has_written: Callable[[str, str, str, dict[str, Any]], None]) -> None:
        """`has_written` is told of each write, with the same arguments as `read` takes."""
        self._cloud, self._has_written = cloud, has_written
        self._identities: dict[Login, Identity] = {}

    def identity(self, login: Login) -> Identity:
        """Ask AWS who a login is, once for each wire."""
        if login not in self._identities:
            may_be_stale = self._cloud.has_signed_in(login)
            try:
                answer = self._call(login, "sts", "GetCallerIdentity", self._cloud.region, {})
            except Unreachable as error:
                self._cloud.forget()
                if may_be_stale and not (isinstance(error, AwsError) and error.is_transient):
                    return self.identity(login)
                raise Unreachable(f"{error} {login.remedy(str(error))}") from None
            self._identities[login] = Identity.of(answer)
        return self._identities[login]

    def endpoint(self, service: str, region: str) -> str:
        """Return the URL that a write to this service would go to.

        It connects there to observe the mode, and sends nothing.
        """
        with _failing_as("Connecting"), self.reading():
            route = self._cloud.route(service, region)
        if route.url not in self.contacts:
            connection, link = self._connect(route, route.url)
            with closing(connection):
                self.observe(link)
        return route.url

    def environment(self, login: Login) -> dict[str, str]:
        """Return the variables with which another program acts as a login, at this account's endpoint."""
        self.endpoint("sts", region := self._cloud.region)
        with _failing_as("Signing in"), self.reading():
            keys, route = self._cloud.credentials(login), self._cloud.route("sts", region)
        found = {"ACCESS_KEY_ID": keys.access_key, "SECRET_ACCESS_KEY": keys.secret_key, "SESSION_TOKEN": keys.token}
        found |= {"REGION": region, "ENDPOINT_URL": None if route.official else route.url}
        # Some services put the account in front of the host. As a proxy, an emulator gets those requests too.
        staying = {"HTTP_PROXY": route.url} if route.direct and route.url.startswith("http:") else {}
        return {f"AWS_{name}": value for name, value in found.items() if value} | staying

    def read(self, service: str, operation: str, region: str, params: dict[str, Any]) -> dict[str, Any]:
        is_secret = catalogue.reveals_secrets(service, operation)
        if not catalogue.only_reads(service, operation) or (
            is_secret and f"{service}:{operation}" not in self._cloud.allowed_reads
        ):
            self.stop(f"call {service}:{operation}, which is not known to be a harmless read")
        return self._call(self._cloud.reader, service, operation, region, params)

    def read_as(self, manner: Manner, service: str, operation: str, region: str, params: dict[str, Any]) -> Any:
        """Make a read that a preview can do without."""
        with reading_as(manner):
            return self.read(service, operation, region, params)

    @staticmethod
    def request(endpoint: str, name: str, region: str, params: Any, body: str | None, token: str | None) -> Request:
        """Describe a write for a plan. `name` is `service:Operation`. `params` and `body` come from `values.sealed`."""
        fields = {"region": region, "params": params}
        return Request(endpoint=endpoint, operation=name, params=fields, body=body, idempotency_key=token)

    def send(self, request: Request, fill: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
        """Send the approved request, and return AWS's answer. After a 5xx or no answer, the outcome is unknown.

        `fill` puts in a secret that an earlier step's reply held.
        """
        with _failing_as(request.operation), self.writing(request) as write:
            service, _, operation = request.operation.partition(":")
            fields: dict[str, Any] = request.params
            shape = catalogue.operation(service, operation).input_shape
            params = fill(values.unsealed(fields["params"], shape, write.body))
            route = self._cloud.route(service, fields["region"])
            client = self._cloud.client(self._cloud.writer, service, fields["region"], writing=True)
            try:
                with transport.sending_by(lambda prepared: self._deliver(route, write, prepared)):
                    answer: dict[str, Any] = getattr(client, xform_name(operation))(**params)
            except ClientError as error:
                said = brief(values.scrubbed(": ".join(_said(error)), params, shape, write.body), 400).rstrip(": .")
                if write.has_left and error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500:
                    raise Unreachable(f"AWS gave an answer that means neither yes nor no ({said}).") from None
                refused = Refused(f"AWS refused {request.operation} ({said}).")
                refused.answer = values.error_answer(
                    error.response, lambda text: values.scrubbed(text, params, shape, write.body)
                )
                raise refused from None
            finally:
                self._has_written(service, operation, fields["region"], params)
        return answer

    def declared(self, name: str, region: str, params: dict[str, Any]) -> dict[str, Any]:
        """Make one of the calls that the action declares, with the writing login. It is logged, and sent once."""
        service, operation = name.split(":")

        def deliver(sent: AWSPreparedRequest) -> AWSResponse:
            connection, link = self._connect(self._cloud.route(service, region), sent.url)
            with closing(connection), self.declaring(name, link):
                return transport.exchange(connection, sent)

        with _failing_as(name), self.reading(), transport.sending_by(deliver):
            client = self._cloud.client(self._cloud.writer, service, region, writing=True)
            answer: dict[str, Any] = getattr(client, xform_name(operation))(**params)
        return answer

    def _deliver(self, route: transport.Route, write: Write, sent: AWSPreparedRequest) -> AWSResponse:
        if write.has_left:  # botocore follows S3 to a bucket's region, whatever its retry settings
            raise Refused("AWS redirected the request, and it was not sent a second time. Check the region.")
        connection, link = self._connect(route, sent.url)
        with closing(connection), write.sending(link):
            answer = transport.exchange(connection, sent)
        if 300 <= answer.status_code < 400:
            raise Refused(
                f"AWS redirected the request ({answer.status_code}), and it was not followed. Check the region."
            )
        return answer

    def _connect(self, route: transport.Route, url: str) -> tuple[http.client.HTTPConnection, Link]:
        identity = self.identity(self._cloud.writer)
        with self.connecting(url):
            connection, is_official = route.connect(url)
        return connection, Link(route.url, url, connection.sock, is_official, identity.account, identity.principal)

    def _call(self, login: Login, service: str, operation: str, region: str, params: dict[str, Any]) -> dict[str, Any]:
        with _failing_as(f"{service}:{operation}"), self.reading():
            answer: dict[str, Any] = getattr(self._cloud.client(login, service, region), xform_name(operation))(
                **params
            )
            return answer


@contextmanager
def _failing_as(operation: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400)
        failed = AwsError(operation, *_said(error), status)
        failed.answer = values.error_answer(error.response)
        raise failed from None
    except (ConnectionError, HTTPClientError) as error:
        raise AwsError(operation, "NoAnswer", str(error)) from None
    except ResponseParserError:
        raise AwsError(operation, "BadAnswer", "the answer could not be parsed") from None
    except BotoCoreError as error:
        raise Unreachable(f"{operation} failed ({brief(str(error), 300).rstrip('.')}).") from None


def _said(error: ClientError) -> tuple[str, str]:
    detail = error.response.get("Error", {})
    return str(detail.get("Code") or "Error"), " ".join(str(detail.get("Message") or "").split())
