package sandbox

import (
	"testing"

	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

// Each project pins an old six, and must be installed under its own name.
func TestPythonPackaging(t *testing.T) {
	common := files{
		"src/shapes/__init__.py": "import six\n",
		"tests/test_shapes.py": `import idna, shapes
from importlib.metadata import version

def test_installed():
    assert (version("shapes"), version("six")) == ("1.2", "1.15.0")
`,
	}
	for name, manifests := range map[string]files{
		"setup.py, whose hook may not run online": {
			"requirements.txt": "-e .[extra]\n",
			"setup.py": `import os
from setuptools import setup
assert "eth0" not in os.listdir("/sys/class/net"), "the hook ran online"
setup(name="shapes", version="1.2", packages=["shapes"], package_dir={"": "src"},
      install_requires=["six==1.15.0"], extras_require={"test": ["idna"]})
`},
		"uv": {
			"pyproject.toml": `[project]
name = "shapes"
version = "1.2"
dependencies = ["six"]
[dependency-groups]
dev = ["idna"]
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
`,
			"uv.lock": `version = 1
[[package]]
name = "shapes"
version = "1.2"
source = { editable = "." }
[[package]]
name = "six"
version = "1.15.0"
source = { registry = "https://registry.example/simple" }
`},
		"Poetry": {
			"pyproject.toml": `[tool.poetry]
name = "shapes"
version = "1.2"
description = ""
authors = []
[tool.poetry.dependencies]
python = "^3.9"
six = "^1.10"
[tool.poetry.group.dev.dependencies]
idna = "*"
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
`,
			"poetry.lock": "[[package]]\nname = \"six\"\nversion = \"1.15.0\"\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sandboxtest.NewRig(t, "python").Expect(t, passed, with(common, manifests), readme)
		})
	}
}
