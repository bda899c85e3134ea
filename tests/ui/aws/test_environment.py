import botocore.session
import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.ui.aws import environment
from foreshow.ui.aws.protocol.signature import Credentials

SECRET = "the-user-s-own-secret-key"
WAYS_IN = """AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE AWS_CONFIG_FILE AWS_CONTAINER_CREDENTIALS_FULL_URI
    AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_ARN AWS_ENDPOINT_URL_S3 AWS_IGNORE_CONFIGURED_ENDPOINT_URLS BOTO_CONFIG
    AWS_BEARER_TOKEN_BEDROCK https_proxy ALL_PROXY FORESHOW_TOKEN PROD_AWS_SECRET_ACCESS_KEY TF_VAR_copy""".split()


def test_the_tool_finds_only_the_throwaway_credentials(tmp_path, monkeypatch):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "credentials").write_text(f"[mine]\naws_access_key_id=a\naws_secret_access_key={SECRET}\n")
    given, keys = dict.fromkeys(WAYS_IN, SECRET) | {"HOME": str(tmp_path), "AWS_PAGER": "cat"}, Credentials()
    made = environment.prepare(given, tmp_path, keys, 1234, "prod", "eu-west-1", False)
    assert SECRET not in repr(made) and (made["HOME"], made["AWS_PAGER"]) == (str(tmp_path), "cat")
    for name, value in made.items():
        monkeypatch.setenv(name, value)
    session = botocore.session.Session(profile="prod")
    assert (session.available_profiles, session.get_credentials().secret_key) == (["default", "prod"], keys.secret)
    assert (
        session.get_scoped_config().items() >= {"endpoint_url": "http://127.0.0.1:1234", "region": "eu-west-1"}.items()
    )


@pytest.mark.parametrize("words", ["--profile staging", "--profile=staging", "--endpoint-url=http://localhost:1"])
def test_an_option_that_means_somewhere_else_is_refused(words):
    with pytest.raises(Refusal, match="Leave it out"):
        environment.require_no_way_round(["/usr/bin/aws", "s3", "ls", *words.split()], "prod")
