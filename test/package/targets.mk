EXTENSION_VERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" transformer.control)
DIST_NAME = $(EXTENSION)-$(EXTENSION_VERSION)

.PHONY: dist deb test-package

# For PGXN, from what is committed.
dist:
	@mkdir -p .build
	@git archive --format zip --prefix $(DIST_NAME)/ --output .build/$(DIST_NAME).zip HEAD
	@echo .build/$(DIST_NAME).zip

deb:
	@test/bin/packages build deb >&2
	@$(BUILD) >&2
	@.packaging/deb $(EXTENSION_VERSION)

test-package:
	@test/bin/packages build test deb
	@/usr/bin/python3 -m pytest --quiet test/package
