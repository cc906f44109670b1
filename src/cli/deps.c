/* Choosing a project's packages, and installing them. */
#include "postgres_fe.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/string.h"

#include "cli/commands.h"
#include "cli/log.h"
#include "cli/package.h"
#include "cli/render.h"
#include "cli/util.h"
#include "cli/warnings.h"

#define MAX_PACKAGES 1000

/* Packages are fetched into this folder first, so that a failure leaves the old packages. */
static char *staging;

static void
remove_staging(void)
{
	(void) rmtree(staging, true);
}

static void
create_staging(const LocalProject *project, const char *installed)
{
	const char *root = path_resolve(project->folder);
	const char *resolved;

	/* The folder's contents are about to be deleted, so it must be inside the project. */
	folder_create(installed);
	resolved = path_resolve(installed);
	if (!path_is_prefix_of_path(root, resolved) || strcmp(root, resolved) == 0)
		fail("\"%s\" is a link to outside the project's folder", installed);
	staging = path_join(resolved, ".staging-XXXXXX");
	if (mkdtemp(staging) == NULL)
		fail("could not create a folder in \"%s\": %m", installed);
	if (atexit(remove_staging) != 0)
		fail("out of memory");
}

static char *
identity(const Package *package)
{
	const char *subdirectory = node_text(node_get(package->entry, "subdirectory"));
	size_t length =
		strlen(package->address) - (pg_str_endswith(package->address, ".git") ? strlen(".git") : 0);

	return psprintf("%s %.*s %s", package->source->key, (int) length, package->address,
					subdirectory != NULL ? subdirectory : "");
}

static Package *
find_or_add(SimplePtrList *packages, Package *package)
{
	int count = 0;

	for (SimplePtrListCell *cell = packages->head; cell != NULL; cell = cell->next, count++)
		if (strcmp(identity(cell->ptr), identity(package)) == 0)
			return cell->ptr;
	if (count >= MAX_PACKAGES)
		fail("the project needs more than %d packages", MAX_PACKAGES);
	package->scratch = psprintf("%s/%d", staging, count);
	package->conditions = node_create(NODE_LIST);
	simple_ptr_list_append(packages, package);
	return package;
}

static bool
has_condition(const Package *package, const Node *condition)
{
	for (int i = 0; i < package->conditions->count; i++)
		if (strcmp(node_text(package->conditions->items[i]), node_text(condition)) == 0)
			return true;
	return false;
}

/* A package is chosen again whenever a new condition is put on it. */
static void
require(SimplePtrList *packages, const Node *written, const LocalProject *project)
{
	Package *package = palloc0(sizeof(Package));
	const Node *entry = render_node(written, project->vars, SECRETS_ALLOWED);
	const PackageSource *source = package_source(entry);
	const Node *conditions =
		node_as_list(source->pin_key != NULL ? node_get(entry, source->pin_key) : NULL);

	*package = (Package){source, written, entry, node_text(node_get(entry, source->key))};
	package = find_or_add(packages, package);
	package->allows_prerelease |= node_is_true(node_get(entry, "install_prerelease"));
	for (int i = 0; i < conditions->count; i++)
		if (!has_condition(package, conditions->items[i]))
		{
			node_append(package->conditions, NULL, conditions->items[i]);
			package->is_chosen = false;
		}
}

static Package *
next_to_choose(const SimplePtrList *packages)
{
	for (SimplePtrListCell *cell = packages->head; cell != NULL; cell = cell->next)
		if (!((Package *) cell->ptr)->is_chosen)
			return cell->ptr;
	return NULL;
}

/* A package's name becomes a folder's, so it must be plain and unique. */
static void
check_names(const SimplePtrList *packages, const LocalProject *project)
{
	SimpleStringList taken = {0};

	simple_string_list_append(&taken, project->name);
	for (SimplePtrListCell *cell = packages->head; cell != NULL; cell = cell->next)
	{
		const Package *package = cell->ptr;

		if (package->name == NULL || !matches(package->name, "^[A-Za-z0-9_][A-Za-z0-9_.-]*$"))
			fail("package \"%s\" does not have a valid name", package->address);
		if (simple_string_list_member(&taken, package->name))
			fail("package \"%s\" is named \"%s\", as is the project or another package",
				 package->address, package->name);
		simple_string_list_append(&taken, package->name);
	}
}

/* A lock file lists every package, so with is_lock their own dependencies are not read. */
static SimplePtrList
choose_packages(const Node *entries, bool is_lock, const LocalProject *project)
{
	SimplePtrList packages = {0};
	Package *package;

	for (int i = 0; i < entries->count; i++)
		require(&packages, entries->items[i], project);
	while ((package = next_to_choose(&packages)) != NULL)
	{
		package->source->choose(package, project);
		package->is_chosen = true;
		for (int i = 0; !is_lock && i < package->needs->count; i++)
			require(&packages, package->needs->items[i], project);
	}
	check_names(&packages, project);
	return packages;
}

static void
warn_of_unpinned(const SimplePtrList *packages)
{
	for (SimplePtrListCell *cell = packages->head; cell != NULL; cell = cell->next)
	{
		const Package *package = cell->ptr;

		if (package_is_unpinned(package))
			warning_report("DepsUnpinned",
						   psprintf("package \"%s\" is not pinned\n"
									"HINT: Give it a tag or a commit as its revision.",
									package->address));
	}
}

static bool
is_local(const Package *package)
{
	return strcmp(package->source->key, "local") == 0;
}

static void
fetch_packages(const SimplePtrList *packages, const char *installed)
{
	for (SimplePtrListCell *cell = packages->head; cell != NULL; cell = cell->next)
	{
		Package *package = cell->ptr;

		if (package->source->fetch != NULL)
			package->source->fetch(package);
		if (is_local(package) && path_is_prefix_of_path(path_resolve(installed), package->folder))
			fail("local package \"%s\" is inside \"%s\", which this command empties",
				 package->address, installed);
	}
}

static void
remove_installed(const char *installed)
{
	SimpleStringList names = folder_entries(installed);

	for (const SimpleStringListCell *name = names.head; name != NULL; name = name->next)
	{
		const char *path = path_join(installed, name->val);

		/* unlink() takes a link away, and leaves what it points to. */
		if (strcmp(name->val, path_name(staging)) != 0 && unlink(path) != 0 && !rmtree(path, true))
			fail("could not remove \"%s\"", path);
	}
}

static void
install(const Package *package, const char *installed)
{
	const char *path = path_join(installed, package->name);

	if ((is_local(package) ? symlink(package->folder, path) : rename(package->folder, path)) != 0)
		fail("could not create \"%s\": %m", path);
	log_progress("Installed %s %s", package->name,
				 package->pin != NULL ? package->pin
									  : psprintf("from %s", without_secrets(package->address)));
	if (package->newer != NULL)
		log_progress("Version %s of %s is available.", package->newer, package->name);
}

int
perform_deps(const Options *options)
{
	const LocalProject *project = project_open(options);
	const char *installed = path_join(project->folder, project->packages_folder);
	const Node *entries;
	const Node *locked;
	SimplePtrList packages;

	if (options->added_package != NULL)
		package_list_add(project, options);
	entries = package_entries(project->folder);
	locked = option_is_on(options->upgrade, false) ? NULL : lock_read(project, entries);
	if (entries->count == 0)
	{
		log_progress("The project lists no packages.");
		return EXIT_SUCCESS;
	}
	create_staging(project, installed);
	packages = choose_packages(locked != NULL ? locked : entries, locked != NULL, project);
	warn_of_unpinned(&packages);
	if (!option_is_on(options->lock, false))
	{
		fetch_packages(&packages, installed);
		remove_installed(installed);
		for (SimplePtrListCell *cell = packages.head; cell != NULL; cell = cell->next)
			install(cell->ptr, installed);
	}
	if (locked == NULL)
		lock_write(project, entries, &packages);
	return EXIT_SUCCESS;
}
