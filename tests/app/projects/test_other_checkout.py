import pytest

from pinard_core.plugins.workspaces.other_checkout import leads_to

PACKAGES = ".venv/lib/python3.11/site-packages"


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize(
    ("name", "text", "refused"),
    [
        ("_shop.pth", "{top}/src\r\n", True),
        ("shop.egg-link", "{top}\n.", True),
        ("__editable___shop_finder.py", "MAPPING = {{'shop': '{top}/shop'}}", True),
        ("shop-1.dist-info/direct_url.json", '{{"dir_info": {{}}, "url": "{uri}"}}', True),
        ("lib-1.dist-info/direct_url.json", '{{"url": "{uri}/vendor/lib.whl"}}', False),
        ("_lib.pth", "{top}/.venv/src/lib", False),
        ("_lib.pth", "{top}-lib/src", False),
    ],
)
def test_an_install_of_the_project_itself_is_found(tmp_path, name, text, refused):
    top = tmp_path / "my shop"
    put(top / PACKAGES / name, text.format(top=top, uri=top.as_uri()))
    assert bool(leads_to(top / ".venv", top)) is refused


@pytest.mark.parametrize(("target", "refused"), [("../../packages/ui", True), ("../.pnpm/ui", False)])
def test_a_monorepos_own_packages_are_found(tmp_path, target, refused):
    (link := tmp_path / "node_modules/@shop/ui").parent.mkdir(parents=True)
    link.symlink_to(target)
    assert bool(leads_to(tmp_path / "node_modules", tmp_path)) is refused


async def test_a_linked_venv_with_an_editable_install_is_refused_by_check_and_at_a_spawn(site):
    put(site.repo / PACKAGES / "six.py", "")
    await site.up(vigne={"symlinks": [".venv"], "tests": "true"})
    await site.pinard("check")

    put(site.repo / PACKAGES / "_api.pth", str(site.repo))
    assert "and not the agent's" in (await site.pinard("check", status=2)).err
    id = await site.spawn("!commit api.py raise RuntimeError")
    await site.session(id, lambda session: "and not the agent's" in session.model_dump_json())
    assert site.prompts == []
