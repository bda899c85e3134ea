"""Auto Scaling groups."""

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.ec2.instances import launch_template, terminate
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.ec2.kinds.network import Subnet
from foreshow.adapters.aws.services.elbv2.kinds import TargetGroup
from foreshow.adapters.kit import counted, listing

scaling = Service("autoscaling", "DescribeAutoScalingGroups")

_SIZES = "MinSize MaxSize DesiredCapacity"
_UPKEEP = "DefaultCooldown HealthCheckType HealthCheckGracePeriod TerminationPolicies NewInstancesProtectedFromScaleIn"
_TO_LAUNCH = "iam:PassRole ec2:RunInstances ec2:CreateTags"


class Fleet(Kind):
    label, noun, in_stack, billed = (
        "autoscaling.group",
        "Auto Scaling group",
        "AWS::AutoScaling::AutoScalingGroup",
        "by time",
    )
    listing, selector = ("autoscaling:DescribeAutoScalingGroups", "AutoScalingGroups"), "AutoScalingGroupNames[]"
    id_field, arn_field, binds = "AutoScalingGroupName", "AutoScalingGroupARN", _SIZES
    status, passing = "Progress", "deleting shrinking"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        counted_in = [each for each in item.get("Instances", ()) if each.get("LifecycleState") != "Standby"]
        kept = max(item["DesiredCapacity"], sum(bool(each.get("ProtectedFromScaleIn")) for each in counted_in))
        progress = "shrinking" if len(counted_in) > kept else None
        progress = "deleting" if (item.get("Status") or "").lower().startswith("delet") else progress
        return cls.of(world, item | {"Progress": progress}, Tags=tags_of(item.get("Tags")))

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        types = {each.get("InstanceType") for each in thing["Instances"] or ()}
        price = prices.instance(types.pop()) if len(types) == 1 else None
        running = max(thing["DesiredCapacity"], len(_protected(thing)))
        return price and price * running if running else prices.Bill()

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        placed = "VPCZoneIdentifier" if thing["VPCZoneIdentifier"] else "AvailabilityZones"
        kept = given(thing, f"{_SIZES} {placed} {_UPKEEP} LaunchConfigurationName TargetGroupARNs")
        kept |= given(
            {
                "Tags": [
                    given(each, "Key Value PropagateAtLaunch")
                    for each in thing.info.get("Tags") or ()
                    if not each["Key"].startswith("aws:")
                ]
            }
            if not thing.new
            else {},
            "Tags",
        )
        template = given(thing["LaunchTemplate"] or {}, "LaunchTemplateId Version")
        return [
            (
                "autoscaling:CreateAutoScalingGroup",
                {cls.id_field: thing.id} | kept | given({"LaunchTemplate": template}, "LaunchTemplate"),
            )
        ]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        launch = {"LaunchConfigurationName": thing.id}
        empty = {
            "MinSize": 0,
            "MaxSize": thing["MaxSize"],
            "DesiredCapacity": 0,
            "AvailabilityZones": [f"{thing.region}a"],
        }
        return [
            ("autoscaling:CreateLaunchConfiguration", launch | {"ImageId": "ami-12345678", "InstanceType": "t3.micro"}),
            ("autoscaling:CreateAutoScalingGroup", {cls.id_field: thing.id} | launch | empty),
        ]

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        inside = _members(step, thing)
        change = step.delete(
            thing,
            ", with its scaling policies and the alarms that serve only those",
            "irreversible" if inside else "compensable",
        )
        for member in inside:
            terminate(step, member, by_its_group=True)
        gone = step.world.changed(Instance)
        if hidden := [each for each in thing["Instances"] or () if (thing.region, each["InstanceId"]) not in gone]:
            summary = f"Terminates {counted(len(hidden), 'instance')} of {thing} that could not be read."
            change.loses(summary, Instance.label, len(hidden), name="instances of")
        if waiting := thing["WarmPoolSize"]:
            summary = f"Terminates {counted(waiting, 'instance')} in the warm pool of {thing}, with their volumes."
            change.loses(summary, Instance.label, waiting, name="the warm pool of")
            change.effects[-1] = change.effects[-1].model_copy(update={"id": f"{thing.id}/*?warm"})
        change.priced = not inside  # else its instances carry the cost


def _protected(thing: Thing) -> list[str]:
    return [each["InstanceId"] for each in thing["Instances"] or () if each.get("ProtectedFromScaleIn")]


def _members(step: Step, thing: Thing) -> list[Thing]:
    names = [each["InstanceId"] for each in thing["Instances"] or ()]
    return present(step.world.each(lambda name: step.world.look(Instance, name), names))


def _target_groups(world: World, thing: Thing) -> list[Thing]:
    return present(world.look(TargetGroup, arn) for arn in thing["TargetGroupARNs"] or ())


link(Fleet, "launches into", "ec2.subnet", by=lambda each: (each["VPCZoneIdentifier"] or "").split(","), harm="maybe")
link(Fleet, "is served through", "elbv2.target_group", by="TargetGroupARNs", harm="maybe")
link(TargetGroup, "is filled by", "autoscaling.group", find=_target_groups)


@scaling.previews("DeleteAutoScalingGroup")
def delete_group(step: Step) -> None:
    """Refused while it has instances or is protected. With ForceDelete it terminates them and its warm pool, and their
    volumes go too."""
    thing, force = step.need(Fleet, step["AutoScalingGroupName"]), step["ForceDelete"]
    if thing["DeletionProtection"] == "prevent-all-deletion" or (
        force and thing["DeletionProtection"] == "prevent-force-deletion"
    ):
        step.refuse(f"{thing} has deletion protection.", thing)
    if not force:
        wanted = [counted(thing["DesiredCapacity"], "instance")] if thing["DesiredCapacity"] else []
        step.refuse_while(
            thing, "still has", _members(step, thing) or wanted, "Scale it to 0 first, or set ForceDelete."
        )
    elif (thing.region, thing.id) in step.world.changed(Fleet) and thing["DesiredCapacity"] > len(
        _members(step, thing)
    ):
        step.not_yet_known(f"The instances of {thing}")
    Fleet.destroy(step, thing)
    step.undo_by_recreating(
        thing, "It starts new instances. Its scaling policies and the old instances' data are not restored."
    )


@scaling.previews("SetDesiredCapacity", plain="HonorCooldown")
@scaling.previews("UpdateAutoScalingGroup", plain="DefaultCooldown HealthCheckGracePeriod", also=_TO_LAUNCH)
def resize(step: Step) -> None:
    """Shows the cost, and how many instances are terminated. The size has to stay between its limits."""
    thing = step.need(Fleet, step["AutoScalingGroupName"])
    if not (asked := step.given(_SIZES)):
        return
    after = given(thing, _SIZES) | asked
    if "DesiredCapacity" not in asked:  # AWS moves it inside the new limits
        after["DesiredCapacity"] = min(max(after["DesiredCapacity"], after["MinSize"]), after["MaxSize"])
    _require_sizes(step, after)
    change = step.update(thing, changed(thing, after), after)
    protected = _protected(thing)
    stay = max(after["DesiredCapacity"], len(protected))
    if len(protected) > after["DesiredCapacity"]:
        step.warn(
            "left_behind", f"These are protected from scale-in, and keep running: {listing(protected, 10)}.", thing
        )
    if not after["DesiredCapacity"]:
        for member in (each for each in _members(step, thing) if each.id not in protected):
            step.world.put(member.key, None)
    step.relies[f"{Fleet.label} {thing.id}.protected from scale-in"] = sorted(protected)
    if (fewer := thing["DesiredCapacity"] - stay) > 0:
        change.loses(
            f"Terminates {counted(fewer, 'instance')} of {thing}, chosen by AWS, with their volumes.",
            Instance.label,
            fewer,
            name="instances of",
        )
        if not stay:
            change.stops("it has no instance left")
        step.way_back_note = "It starts new instances. What the old ones held is lost."
    step.undo("UpdateAutoScalingGroup", AutoScalingGroupName=thing.id, **given(thing, _SIZES))
    step.twin_errs = True  # its groups are empty, and it would launch each instance


@scaling.previews("TerminateInstanceInAutoScalingGroup")
def terminate_member(step: Step) -> None:
    """Ignores termination protection. The group replaces the instance, unless its size is lowered too. That
    can leave its zones uneven, and so cost another instance."""
    if not step["InstanceId"]:
        return
    thing, step.twin_errs = step.need(Instance, step["InstanceId"]), True
    groups = step.world.find(Fleet, lambda each: any(one["InstanceId"] == thing.id for one in each["Instances"] or ()))
    group = step.need(Fleet, groups[0].id) if groups else step.refuse(f"{thing} is in no Auto Scaling group.", thing)
    terminate(step, thing, by_its_group=True)
    if step["ShouldDecrementDesiredCapacity"]:
        after = {"DesiredCapacity": group["DesiredCapacity"] - 1}
        _require_sizes(step, given(group, _SIZES) | after)
        step.update(group, changed(group, after), after).priced = False
        if _is_unbalanced(group, without=thing.id):
            message = f"The zones of {group} are then uneven, so AWS may replace an instance in another zone."
            step.warn("replaced", message, group)
    else:
        step.changes[0].priced = False
        step.warn("replaced", f"The Auto Scaling group {group.id} will replace {thing} with a new instance.", thing)


def _is_unbalanced(group: Thing, without: str) -> bool:
    if any(each["ProcessName"] == "AZRebalance" for each in group["SuspendedProcesses"] or ()):
        return False
    left = [each.get("AvailabilityZone") for each in group["Instances"] if each["InstanceId"] != without]
    counts = [left.count(zone) for zone in group["AvailabilityZones"] or ()]
    return max(counts, default=0) - min(counts, default=0) > 1


@scaling.previews(
    "CreateAutoScalingGroup",
    plain=f"LaunchConfigurationName AvailabilityZones {_UPKEEP}",
    also=_TO_LAUNCH,
)
def create_group(step: Step) -> None:
    """Refused for a taken name, or sizes that contradict each other. What its instances cost is unpriced."""
    name, sizes = step["AutoScalingGroupName"], {"DesiredCapacity": step["MinSize"]} | step.given(_SIZES)
    step.vacant(Fleet, name)
    _require_sizes(step, sizes)
    for subnet in filter(None, (step["VPCZoneIdentifier"] or "").replace(" ", "").split(",")):
        step.need(Subnet, subnet)
    if not (
        launch_template(step, pin=False)
        or step["LaunchConfigurationName"]
        or step.unseen & {"MixedInstancesPolicy", "InstanceId"}
    ):
        step.refuse("it needs a launch template or configuration.")
    step.create(
        Fleet,
        name,
        sizes,
        f", launching {counted(sizes['DesiredCapacity'], 'instance')}",
        Tags=step.tags(),
        **step.given("TargetGroupARNs"),
    )
    step.undo("DeleteAutoScalingGroup", AutoScalingGroupName=name, ForceDelete=True)
    step.twin_errs = True  # the copy has no launch templates


def _require_sizes(step: Step, sizes: Fields) -> None:
    low, wanted, high = sizes["MinSize"], sizes["DesiredCapacity"], sizes["MaxSize"]
    if not 0 <= low <= wanted <= high:
        step.refuse(f"its DesiredCapacity, {wanted}, has to be from its MinSize, {low}, to its MaxSize, {high}.")
