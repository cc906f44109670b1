DIST_NAME = $(EXTENSION)-$(EXTVERSION)

.PHONY: dist deb test-package

# For PGXN, from what is committed.
dist:
	@mkdir -p .build
	@git archive --format zip --prefix $(DIST_NAME)/ --output .build/$(DIST_NAME).zip HEAD
	@echo .build/$(DIST_NAME).zip

deb:
	@test/bin/packages build deb >&2
	@$(BUILD) >&2
	@.packaging/deb $(EXTVERSION)

test-package:
	@test/bin/packages build test deb
	@/usr/bin/python3 -m pytest --quiet test/package
