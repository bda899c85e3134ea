"""What a policy can name on AWS."""

from contextlib import suppress

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import verbs
from foreshow.adapters.aws.model.registry import PREVIEWERS
from foreshow.adapters.aws.model.resource import KINDS

_CONTENTS = ("dynamodb.item", "logs.events", "sqs.message")


def words(typed: str) -> list[str]:
    found = ["aws.call", "aws.restore", *PREVIEWERS, *KINDS, *_CONTENTS]
    with suppress(ValueError):
        service = catalogue.service_named(typed.partition(":")[0])
        found += [f"{service}:{name}" for name in catalogue.model(service).operation_names]
    with suppress(ValueError):  # the types of derived previews
        service = catalogue.service_named(typed.partition(".")[0])
        nouns = (verbs.parse(name).noun for name in catalogue.model(service).operation_names)
        found += sorted({f"{service}.{'_'.join(noun)}" for noun in (*nouns, ("account",)) if noun})
    return found
