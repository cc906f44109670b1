.PHONY: test-versions

# Needs micromamba.
test-versions:
	@test/versions/check 16 compile
	@test/versions/check 17 compile
	@test/versions/check 18 regress
