"""The `terraform` adapter: plans a folder with Terraform or OpenTofu, and applies exactly that plan."""

from typing import Any

from foreshow.adapters.kit import Adapter, hookimpl


@hookimpl
def foreshow_adapters() -> list[Adapter[Any]]:
    # Not at the top, since the AWS adapter imports a part of this package, and needs none of these.
    from foreshow.adapters.terraform.apply import Applying
    from foreshow.adapters.terraform.cloud import advisor
    from foreshow.adapters.terraform.explain import explainer
    from foreshow.adapters.terraform.program import Program
    from foreshow.adapters.terraform.settings import Settings

    return [
        Adapter(
            "terraform",
            Settings,
            lambda settings, _: [Applying(settings), explainer(lambda wire: advisor(settings.aws, wire))],
            contract=1,
            probe=lambda settings, _, wire: Program(settings.model_copy(update={"aws": None}), wire).probe(),
        )
    ]
