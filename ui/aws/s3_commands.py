"""The `aws s3` commands that need no local file, as calls of S3's API."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from foreshow.contracts.base.text import brief
from foreshow.ui.aws.batch import CALLS
from foreshow.ui.aws.buckets import Read
from foreshow.ui.aws.calls import Call
from foreshow.ui.aws.command_line import Line

_FILTERS = ("--include", "--exclude")
_COSMETIC = ("--quiet", "--only-show-errors", "--no-progress", "--human-readable", "--summarize")
_TAKES = {  # for each command, how many paths it can have, and its options
    "ls": ((0, 1), ("--recursive", "--starting-token")),
    "mb": ((1,), ()),
    "rb": ((1,), ("--force",)),
    "rm": ((1,), ("--recursive", *_FILTERS)),
    "cp": ((2,), ("--recursive", *_FILTERS)),
    "mv": ((2,), ("--recursive", *_FILTERS)),
}


@dataclass
class S3Command:
    name: str
    region: str | None
    paths: list[tuple[str, str]] = field(default_factory=list)  # each a bucket and a key
    options: dict[str, str] = field(default_factory=dict)
    filters: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, line: Line) -> "S3Command":
        """Raises ValueError, with what to do instead."""
        if line.command not in _TAKES:
            raise ValueError(f"can be `aws s3` with {', '.join(_TAKES)}. For anything else, use `aws s3api`")
        command, words = cls(line.command, line.settings.get("region")), iter(line.words)
        counts, known = _TAKES[line.command]
        for word in (each for each in words if each not in _COSMETIC):
            if word.startswith("--") and word not in known:
                raise ValueError(
                    f"has {brief(word)}, which `aws s3 {line.command}` does not take here. Use `aws s3api`"
                )
            if word in _FILTERS:
                command.filters.append((word, next(words, "")))
            elif word in known:
                command.options[word] = next(words, "") if word == "--starting-token" else ""
            elif word.startswith("s3://") or line.command == "ls":
                bucket, _, key = word.removeprefix("s3://").partition("/")
                command.paths += [(bucket, key)] if bucket else []
            else:
                raise ValueError("names a file, and Foreshow has none. Give s3:// paths, or upload with aws_call")
        if len(command.paths) not in counts or (line.command in ("mb", "rb") and command.paths[0][1]):
            shown = "s3://BUCKET" if line.command in ("mb", "rb") else " ".join(["s3://BUCKET/KEY"] * counts[-1])
            raise ValueError(f"should be like `aws s3 {line.command} {shown}`")
        return command

    def listing(self) -> Call:
        if not self.paths:
            return self._call("ListBuckets")
        levels = {} if "--recursive" in self.options else {"Delimiter": "/"}
        return self._call("ListObjectsV2", Bucket=self.paths[0][0], Prefix=self.paths[0][1], **levels)

    async def writes(self, read: Read, default_region: str | None) -> list[Call]:
        bucket, key = self.paths[0]
        if self.name == "mb":
            region = self.region or default_region
            place = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
            return [self._call("CreateBucket", Bucket=bucket, **place)]
        is_many = bool({"--recursive", "--force"} & self.options.keys())
        prefix = (key and key.removesuffix("/") + "/") if is_many else key[: key.rfind("/") + 1]
        keys = await self._keys(read, bucket, prefix) if is_many else [key] * (self.name != "rb")
        keys = [each for each in keys if self._is_wanted(each.removeprefix(prefix))]
        deletions = [self._call("DeleteObject", Bucket=bucket, Key=each) for each in keys]
        if self.name in ("rm", "rb"):
            return deletions + [self._call("DeleteBucket", Bucket=bucket)] * (self.name == "rb")
        target, place_in_it = self.paths[1]
        is_folder = is_many or not place_in_it or place_in_it.endswith("/")
        folder = place_in_it and place_in_it.removesuffix("/") + "/"
        moves = {each: folder + each.removeprefix(prefix) if is_folder else place_in_it for each in keys}
        if target == bucket and moves.keys() & moves.values():
            raise ValueError("would write over the objects that it reads. Choose another destination")
        copies = [
            self._call("CopyObject", Bucket=target, Key=new, CopySource=f"{bucket}/{old}") for old, new in moves.items()
        ]
        return copies + deletions * (self.name == "mv")

    async def _keys(self, read: Read, bucket: str, prefix: str) -> list[str]:
        keys, position = list[str](), dict[str, str]()
        while len(keys) <= CALLS:
            page = await read(self._call("ListObjectsV2", Bucket=bucket, Prefix=prefix, **position))
            keys += [each["Key"] for each in page.get("Contents", ())]
            if not page.get("IsTruncated"):
                return keys
            position = {"ContinuationToken": page["NextContinuationToken"]}
        raise ValueError(f"covers over {CALLS:,} objects, which is more than a plan holds. Give a longer prefix")

    def _is_wanted(self, name: str) -> bool:
        """The last filter that matches decides."""
        matching = [kind for kind, pattern in self.filters if fnmatchcase(name, pattern)]
        return matching[-1:] != ["--exclude"]

    def _call(self, operation: str, /, **params: object) -> Call:
        return Call("s3", operation, params, self.region)
