# conda-forge's builds of the other supported versions. They need micromamba.
OTHER_VERSIONS = 16 17 18

.PHONY: test-assertions test-versions $(OTHER_VERSIONS:%=test-version-%)

test-assertions:
	@test/bin/packages build test
	@test/bin/on-server assertions test/bin/suites

test-versions: $(OTHER_VERSIONS:%=test-version-%)

$(OTHER_VERSIONS:%=test-version-%): test-version-%:
	@test/bin/on-server $* test/bin/suites regress
