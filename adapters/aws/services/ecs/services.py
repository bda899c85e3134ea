"""ECS clusters and services."""

from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.ec2.groups import expose, groups_in
from foreshow.adapters.aws.services.ec2.kinds.groups import Group
from foreshow.adapters.aws.services.ec2.kinds.network import Subnet
from foreshow.adapters.aws.services.ecs import definitions
from foreshow.adapters.aws.services.ecs.definitions import Definition
from foreshow.adapters.aws.services.elbv2.kinds import TargetGroup
from foreshow.adapters.aws.services.lambda_.kinds import link_by_settings
from foreshow.adapters.kit import counted, listing

ecs = Service(
    "ecs",
    "ListClusters DescribeClusters ListServices DescribeServices ListTasks ListContainerInstances",
)


def _short(name: str | None) -> str:
    return (name or "default").rpartition("/")[2]


class Cluster(Kind):
    label, noun, in_stack = "ecs.cluster", "ECS cluster", "AWS::ECS::Cluster"
    id_field, arn_field, status, passing = "clusterName", "clusterArn", "status", "PROVISIONING DEPROVISIONING"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("ecs:DescribeClusters", clusters=[_short(given)], include=["TAGS"]).get("clusters", ())
        return next(
            (cls.of(world, each, Tags=tags_of(each.get("tags"))) for each in said if each["status"] != "INACTIVE"), None
        )

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        return [("ecs:CreateCluster", {"clusterName": thing.id} | given(thing, "capacityProviders"))]


class Deployment(Kind):
    """An ECS service. Its id is `cluster/name`."""

    label, noun, in_stack, billed, shows_id = "ecs.service", "ECS service", "AWS::ECS::Service", "by time", False
    id_field, arn_field, binds, status, passing = "Id", "serviceArn", "desiredCount", "status", "DRAINING"
    in_stack_as = arn_field

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        cluster, _, name = given.rpartition(":service/")[2].rpartition("/")
        return next(iter(cls._described(world, _short(cluster), [name])), None)

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        def batches(cluster: str) -> list[tuple[str, list[str]]]:
            arns = world.listed("ecs:ListServices", "serviceArns", cluster=cluster, maxResults=100)
            return [(cluster, arns[start : start + 10]) for start in range(0, len(arns), 10)]

        clusters = [*narrowing.values()] or [*map(_short, world.listed("ecs:ListClusters", "clusterArns"))]
        asked = world.capped("services", (batch for each in world.each(batches, clusters) for batch in each))
        return [
            thing
            for found in world.details("services", lambda batch: cls._described(world, *batch), asked)
            for thing in found
        ]

    @classmethod
    def _described(cls, world: World, cluster: str, names: list[str]) -> list[Thing]:
        def parse(item: Fields) -> Thing:
            known = {"Id": f"{cluster}/{item['serviceName']}", "cluster": cluster} | definitions.needs(
                world.look(Definition, item.get("taskDefinition"))
            )
            return cls.of(
                world, item | known, Tags=tags_of(item.get("tags")), taskDefinition=_short(item.get("taskDefinition"))
            )

        said = world.call("ecs:DescribeServices", cluster=cluster, services=names, include=["TAGS"]).get("services", ())
        return [parse(each) for each in said if each["status"] != "INACTIVE"]

    @classmethod
    def name(cls, thing: Thing) -> str:
        return _short(thing.id)

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        providers = {each.get("capacityProvider") for each in thing["capacityProviderStrategy"] or ()}
        is_on_fargate = (providers or {thing["launchType"]}) == {"FARGATE"}
        task = definitions.on_fargate(thing["Task"]) if is_on_fargate and thing["Task"] else None
        return task and task * (thing["desiredCount"] or 0)

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = (
            "cluster taskDefinition desiredCount launchType loadBalancers networkConfiguration "
            "capacityProviderStrategy deploymentConfiguration platformVersion healthCheckGracePeriodSeconds "
            "serviceRegistries tags"
        )
        return [("ecs:CreateService", {"serviceName": thing.name} | given(thing, kept))]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return [("ecs:CreateService", {"serviceName": thing.name} | given(thing, "cluster desiredCount"))]

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        step.delete(thing, f", stopping {counted(thing['desiredCount'] or 0, 'task')}", "compensable")


def _in_vpc(key: str) -> Any:
    return lambda thing: (
        (thing["networkConfiguration"] or {}).get("awsvpcConfiguration", {}).get(key, ())
        if thing["desiredCount"]
        else ()
    )


def _target_groups(thing: Thing) -> list[str]:
    return [each["targetGroupArn"] for each in thing["loadBalancers"] or () if "targetGroupArn" in each]


link(Deployment, "runs as", "iam.role", by="Roles")
link(Deployment, "starts its tasks with", "secretsmanager.secret", by="Secrets")
link(Deployment, "logs to", "logs.log_group", by="LogGroups", harm="part")
link(Deployment, "is a member of", "ec2.security_group", by=_in_vpc("securityGroups"))
link(Deployment, "is in", "ec2.subnet", by=_in_vpc("subnets"))
link_by_settings(Deployment)
link(Deployment, "is served through", "elbv2.target_group", by=_target_groups, harm="maybe")
link(
    TargetGroup,
    "is filled by",
    "ecs.service",
    find=lambda world, one: present(world.look(TargetGroup, arn) for arn in _target_groups(one)),
)


def _service(step: Step) -> Thing:
    step.require_here(Deployment, step["service"])
    made = [each for each in step.world.changed(Deployment).values() if each and each.arn == step["service"]]
    cluster = step.need(Cluster, step["cluster"] or "default")
    thing = step.need(Deployment, made[0].id if made else f"{cluster.id}/{_short(step['service'])}")
    step.require_status(thing, "ACTIVE")
    return thing


@ecs.previews("DeleteCluster")
def delete_cluster(step: Step) -> None:
    """Refused while it has services, tasks or container instances."""
    thing, world = step.need(Cluster, step["cluster"]), step.world
    held: list[Thing | str] = [*world.find(Deployment, lambda each: each["cluster"] == thing.id, cluster=thing.id)]
    held += [
        f"the container instance {_short(arn)}"
        for arn in world.scan(
            f"the instances of {thing}", "ecs:ListContainerInstances", "containerInstanceArns", cluster=thing.id
        )
    ]
    if not any(name.startswith(f"{thing.id}/") for _, name in world.changed(Deployment)):  # else they are about to stop
        running = world.scan(
            f"the tasks of {thing}", "ecs:ListTasks", "taskArns", cluster=thing.id, desiredStatus="RUNNING"
        )
        held += [f"the task {_short(arn)}" for arn in running]
    step.refuse_while(thing, "still has", held, "Remove those first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing)


@ecs.previews(
    "CreateCluster",
    plain="settings configuration capacityProviders defaultCapacityProviderStrategy",
    also="ecs:TagResource",
)
def create_cluster(step: Step) -> None:
    """One that exists is left as it is."""
    name, tags = step.give("cluster.clusterName", step["clusterName"] or "default"), step.tags("tags")
    arn = step.give("cluster.clusterArn", step.world.arn("ecs", f"cluster/{name}"))
    if step.maybe(Cluster, name):
        return step.nothing(Cluster, name, f"the ECS cluster {name} exists already")
    step.create(Cluster, name, {}, clusterArn=arn, Tags=tags)
    return step.undo("DeleteCluster", cluster=name)


@ecs.previews("DeleteService")
def delete_service(step: Step) -> None:
    """Shows the target groups that empty. Refused while it wants tasks, unless it is forced or a daemon."""
    thing = _service(step)
    if not step["force"] and thing["desiredCount"] and thing["schedulingStrategy"] != "DAEMON":
        step.refuse(
            f"{thing} wants {counted(thing['desiredCount'], 'task')}. Scale it to 0 first, or set force.", thing
        )
    Deployment.destroy(step, thing)
    step.undo_by_recreating(thing)


@ecs.previews("UpdateService", also="iam:PassRole")
def update_service(step: Step) -> None:
    """Its number of tasks and their definition. Shows the images and settings that differ, and a secret, an image or
    a role that no longer exists. With no tasks it is down, and what it serves breaks."""
    thing, after = _service(step), step.given("desiredCount")
    wanted = thing["desiredCount"]
    if task := _definition(step) if step["taskDefinition"] else None:
        after["taskDefinition"], step.twin_errs = task.id, True  # the copy has none
    if after:
        change = step.update(thing, changed(thing, after), after)
        if task and not change.is_idle:
            _deploy(step, change, task)
        if thing["desiredCount"] and after.get("desiredCount") == 0:
            change.stops("it has no task left")
        if after.get("taskDefinition", thing["taskDefinition"]) != thing["taskDefinition"]:
            _replace_tasks(step, change)
        elif 0 < after.get("desiredCount", 0) < (thing["desiredCount"] or 0):
            step.unsearched.append("whether the remaining tasks can carry the load")
        step.undo(step.operation, cluster=thing["cluster"], service=thing.name, **{name: thing[name] for name in after})
    if step["forceNewDeployment"]:
        thing = step.changes[0].after or thing if step.changes else thing
        replaced = {"Tasks": ("running", "replaced")}
        _replace_tasks(step, step.touch(thing, f"Replaces every task of {thing}.", replaced, "irreversible"))
    starts_tasks = step["forceNewDeployment"] or after.get("desiredCount", 0) > (wanted or 0)
    if starts_tasks and (not task or step.changes[0].is_idle):  # else `_deploy` has looked
        _warn_if_unstartable(step, step.changes[-1], thing["Task"])


def _deploy(step: Step, change: Change, task: Thing) -> None:
    thing, main, used = change.thing, change.effects[0], definitions.needs(task)
    assert change.after
    change.after = replace(change.after, info=thing.info | used)
    step.world.put(thing.key, change.after)
    if thing["Task"] and thing["Task"].id != task.id:
        differing = [*definitions.differences(thing["Task"], task)]
        said = (
            f" They differ in {listing(differing, 12, '; ')}." if differing else " Foreshow sees no difference in them."
        )
        change.effects[0] = main.model_copy(update={"summary": main.summary + said})
        change.add_facts(0, differs=differing)
    for role in sorted({*used["Roles"]} - {*(thing["Roles"] or ())}):
        change.opens(f"Lets the tasks of {thing} act as the role {_short(role)}.", thing.arn)
    _warn_if_unstartable(step, change, task)


def _warn_if_unstartable(step: Step, change: Change, task: Thing | None) -> None:
    thing = change.thing
    if task and (gone := [*definitions.missing(step.world, task)]):
        because = f"its new tasks cannot start, since these do not exist: {listing(gone, 5)}"
        change.interrupts(because, is_sure=False)
        step.warn("will_fail", f"The deployment of {thing} will fail: {because}.", thing)


def _replace_tasks(step: Step, change: Change) -> None:
    thing = change.thing
    step.unsearched.append("whether the new tasks work")
    if thing["desiredCount"] and (thing["deploymentConfiguration"] or {}).get("minimumHealthyPercent") == 0:
        change.interrupts("its settings let every task stop before a new one runs", is_sure=False)


@ecs.previews(
    "CreateService",
    plain="launchType capacityProviderStrategy deploymentConfiguration platformVersion healthCheckGracePeriodSeconds "
    "propagateTags enableECSManagedTags",
    also="iam:PassRole ecs:TagResource",
)
def create_service(step: Step) -> None:
    """Shows the ports that public addresses open, in the VPC's default group if it names none.
    Refused for a taken name, or an unknown task definition."""
    cluster, name = (
        step.need(Cluster, step["cluster"] or "default"),
        step.give("service.serviceName", step["serviceName"]),
    )
    step.vacant(Deployment, f"{cluster.id}/{name}")
    task, step.twin_errs = _definition(step), True
    state = {"taskDefinition": task.id} | step.given("desiredCount")
    info = (
        definitions.needs(task)
        | step.given("loadBalancers networkConfiguration schedulingStrategy launchType capacityProviderStrategy")
        | {"cluster": cluster.id, "status": "ACTIVE", "Tags": step.tags("tags")}
    )
    arn = step.give("service.serviceArn", step.world.arn("ecs", f"service/{cluster.id}/{name}"))
    made = step.create(
        Deployment,
        f"{cluster.id}/{name}",
        state,
        f", with {counted(step['desiredCount'] or 0, 'task')} of {task.id}",
        serviceArn=arn,
        **info,
    )
    network = (step["networkConfiguration"] or {}).get("awsvpcConfiguration", {})
    groups = [step.need(Group, each) for each in network.get("securityGroups", ())]
    if network.get("assignPublicIp") == "ENABLED":
        expose(made, groups or _default_groups(step, network["subnets"]))
    step.undo("DeleteService", cluster=cluster.id, service=name, force=True)


def _default_groups(step: Step, subnets: list[str]) -> list[Thing]:
    vpcs = {step.need(Subnet, each)["VpcId"] for each in subnets}
    return [each for vpc in sorted(vpcs) for each in groups_in(step.world, vpc) if each.name == "default"]


def _definition(step: Step) -> Thing:
    task = step.maybe(Definition, step["taskDefinition"])
    if not task:
        step.refuse(f"no task definition {step['taskDefinition']} could be found.")
    if task["status"] not in (None, "ACTIVE"):
        step.refuse(f"{task} is {task['status']}. Register its settings again, and use the new revision.", task)
    step.resolved["taskDefinition"] = task.id  # a family's name means whichever revision is newest
    return task
