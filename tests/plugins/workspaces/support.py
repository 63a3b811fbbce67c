"""What the workspaces' tests share."""


def state(repo, path):
    asked = ("status --porcelain --branch -uall", "rev-parse HEAD pinard/one", "diff", "diff --cached")
    files = {p: p.read_bytes() for p in path.rglob("*") if p.is_file()}
    return [repo.git(*words.split(), at=path) for words in asked], files
