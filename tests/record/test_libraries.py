"""Packages that are installed outside site-packages are not the user's code."""

import json
import sys

from graphtrace.record.libraries import library_folders


def install_editable(packages, name, project):
    project.mkdir()
    (packages / f"{name}-1.0.dist-info").mkdir(parents=True)
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    (packages / f"{name}-1.0.dist-info" / "direct_url.json").write_text(json.dumps(origin))
    (packages / f"__editable__.{name}-1.0.pth").write_text(str(project))


def test_target_folders_and_editable_installs_but_not_the_users_own_project(tmp_path, monkeypatch):
    packages, target, plain = tmp_path / "site-packages", tmp_path / "vendor", tmp_path / "helpers"
    install_editable(packages, "kit", tmp_path / "the kit")
    install_editable(packages, "mine", tmp_path / "mine")
    install_editable(packages, "damaged", tmp_path / "damaged")
    (packages / "damaged-1.0.dist-info" / "direct_url.json").write_text("[")
    (target / "timm-1.0.dist-info").mkdir(parents=True)
    plain.mkdir()
    monkeypatch.chdir(tmp_path / "mine")
    monkeypatch.setattr(sys, "path", ["", *map(str, (packages, target, plain, tmp_path / "gone"))])
    assert library_folders() == (f"{tmp_path}/the kit/", f"{target}/")
