import pytest

import graphtrace
from tests.support import SAMPLES


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """`sample("hang")` is that sample's trace and the path of its report."""
    folder, made = tmp_path_factory.mktemp("reports"), {}

    def render(name):
        if name not in made:
            made[name] = graphtrace.load_trace(SAMPLES / name), folder / f"{name}.html"
            graphtrace.render(*made[name], pictures=False)
        return made[name]

    return render


@pytest.fixture
def report_of(tmp_path):
    def render(trace, **options):
        path = tmp_path / f"report{len(list(tmp_path.glob('*.html')))}.html"
        graphtrace.render(trace, path, **{"pictures": False, **options})
        return path

    return render
