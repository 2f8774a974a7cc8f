from setuptools import find_packages, setup

# Datasette looks for templates inside the package, so the top-level directory is mapped there.
setup(
    packages=[*find_packages(include=["datasette_acp*"]), "datasette_acp.templates"],
    package_dir={"datasette_acp.templates": "templates"},
    package_data={
        "datasette_acp": ["py.typed", "static/*", "locale/*/LC_MESSAGES/*.mo"],
        "datasette_acp.profiling.rules": ["*.toml"],
        "datasette_acp.templates": ["acp_*"],
    },
    include_package_data=False,
)
