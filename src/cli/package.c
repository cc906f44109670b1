/* The places that packages come from: folders, git, the hub and archives. */
#include "postgres_fe.h"

#include <curl/curl.h>

#include "base/bounds.h"
#include "base/dbt_version.h"
#include "cli/log.h"
#include "cli/package.h"
#include "cli/render.h"
#include "cli/util.h"
#include "cli/version.h"
#include "cli/warnings.h"

#define USUAL_HUB "https://hub.getdbt.com/"
#define TIMEOUT_SECONDS 30L
#define MOST_DOWNLOADS 6 /* of one address, a second apart */
#define PAUSE_MICROSECONDS 1000000L

Node *
package_entries(const char *folder)
{
	Node *listed = node_get(document_read(path_join(folder, "packages.yml")), "packages");
	Node *other = node_get(document_read(path_join(folder, "dependencies.yml")), "packages");

	if (listed != NULL && other != NULL)
		node_fail(other, "packages cannot be listed both here and in packages.yml");
	return node_as_list(listed != NULL ? listed : other);
}

static void
read_folder(Package *package, const char *folder, const LocalProject *project)
{
	package->folder = folder;
	package->name =
		render_setting(project_settings(folder), "name", project->vars, SECRETS_REFUSED);
	package->needs = package_entries(folder);
}

/* As in dbt, the path is from the root project's folder, whoever lists it. */
static void
choose_local(Package *package, const LocalProject *project)
{
	read_folder(package, path_resolve(path_join(project->folder, package->address)), project);
}

/* Neither a name nor a link may lead out of what was fetched. */
static char *
folder_inside(const Package *package, const char *path)
{
	char *folder = path_resolve(path_join(package->scratch, path));

	if (!path_is_prefix_of_path(path_resolve(package->scratch), folder))
		node_fail(package->entry, psprintf("\"%s\" is outside the package", path));
	return folder;
}

static const char *
requested_revision(const Package *package)
{
	const Node *revisions = package->conditions;
	const char *first = revisions->count > 0 ? node_text(revisions->items[0]) : "HEAD";

	for (int i = 1; i < revisions->count; i++)
		if (strcmp(node_text(revisions->items[i]), first) != 0)
			fail("package \"%s\" is needed at both revision \"%s\" and \"%s\"", package->address,
				 first, node_text(revisions->items[i]));
	return first;
}

bool
package_is_unpinned(const Package *package)
{
	const Node *warns = node_get(package->entry, "warn-unpinned");

	return matches(package->source->key, "git|private") && (warns == NULL || node_is_true(warns)) &&
		   matches(requested_revision(package), "^(HEAD|main|master)$");
}

static void
check_out(Package *package, const char *url, const LocalProject *project)
{
	const char *revision = requested_revision(package);
	const char *subdirectory = node_text(node_get(package->entry, "subdirectory"));
	const char *repository = psprintf("--git-dir=%s.git", package->scratch);
	const char *tree = psprintf("--work-tree=%s", package->scratch);

	/* Inside a git hook, this variable names the user's own index, which must not be touched. */
	unsetenv("GIT_INDEX_FILE");
	folder_create(package->scratch);
	program_run((const char *[]){"git", repository, tree, "init", "--quiet", NULL});
	program_run((const char *[]){"git", repository, "fetch", "--quiet", "--depth=1", "--", url,
								 revision, NULL});
	program_run(
		(const char *[]){"git", repository, tree, "checkout", "--quiet", "FETCH_HEAD", "--", NULL});
	package->pin = program_run((const char *[]){"git", repository, "rev-parse", "HEAD", NULL});
	read_folder(package, folder_inside(package, subdirectory != NULL ? subdirectory : "."),
				project);
}

static void
choose_git(Package *package, const LocalProject *project)
{
	check_out(package, package->address, project);
}

/* As in dbt-core, it comes over SSH, with the user's own key. */
static void
choose_private(Package *package, const LocalProject *project)
{
	const char *provider = node_text(node_get(package->entry, "provider"));
	const char *name = package->address;

	if (provider == NULL || matches(provider, "^(github|gitlab)$"))
		check_out(package,
				  psprintf("git@%s.com:%s.git", provider != NULL ? provider : "github", name),
				  project);
	else if (!matches(provider, "^(ado|azure_devops)$"))
		node_fail(package->entry, "the provider must be one of github, gitlab, ado, azure_devops");
	else if (!matches(name, "/.*/"))
		node_fail(package->entry,
				  "a package in Azure DevOps is named ORGANIZATION/PROJECT/REPOSITORY");
	else
		check_out(package, psprintf("git@ssh.dev.azure.com:v3/%s", name), project);
}

static size_t
receive_bytes(char *bytes, size_t size, size_t count, void *state)
{
	StringInfo body = state;

	if (body->len + count > LIMIT_PROJECT_BYTES)
		return 0;
	appendBinaryStringInfo(body, bytes, (int) count);
	return count;
}

/* Whether the same request may well succeed a moment later. */
static bool
is_transient(CURL *transfer, CURLcode code)
{
	long status = 0;

	curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
	switch (code)
	{
		case CURLE_HTTP_RETURNED_ERROR:
			return matches(psprintf("%ld", status), "^(408|429|5..)$");
		case CURLE_COULDNT_RESOLVE_HOST:
		case CURLE_COULDNT_CONNECT:
		case CURLE_SSL_CONNECT_ERROR:
		case CURLE_OPERATION_TIMEDOUT:
		case CURLE_GOT_NOTHING:
		case CURLE_PARTIAL_FILE:
		case CURLE_SEND_ERROR:
		case CURLE_RECV_ERROR:
			return true;
		default:
			return false;
	}
}

static StringInfo
download(const char *url)
{
	StringInfo body = makeStringInfo();
	char problem[CURL_ERROR_SIZE] = "";
	CURL *transfer = curl_easy_init();
	CURLcode code;

	curl_easy_setopt(transfer, CURLOPT_URL, url);
	curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(transfer, CURLOPT_USERAGENT, "transformer/" TRANSFORMER_VERSION);
	curl_easy_setopt(transfer, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(transfer, CURLOPT_MAXREDIRS, 10L);
	curl_easy_setopt(transfer, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, TIMEOUT_SECONDS);
	curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, TIMEOUT_SECONDS);
	curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, problem);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, receive_bytes);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, body);
	for (int tries = 1; (code = curl_easy_perform(transfer)) != CURLE_OK; tries++)
	{
		if (tries == MOST_DOWNLOADS || !is_transient(transfer, code))
			fail("could not download \"%s\": %s", url, problem);
		log_problem(LOG_WARN, psprintf("trying \"%s\" again: %s", url, problem));
		resetStringInfo(body);
		pg_usleep(PAUSE_MICROSECONDS);
	}
	curl_easy_cleanup(transfer);
	return body;
}

/* tar refuses members with "..", drops a leading slash, and writes through no link that it made. */
static char *
unpack(const Package *package, const char *url)
{
	const char *archive = psprintf("%s.tar", package->scratch);
	StringInfo bytes = download(url);
	SimpleStringList names;

	file_write(archive, bytes->data, bytes->len);
	folder_create(package->scratch);
	program_run((const char *[]){"tar", "-x", "--no-same-owner", "--no-same-permissions", "-f",
								 archive, "-C", package->scratch, NULL});
	names = folder_entries(package->scratch);
	if (names.head == NULL || names.head->next != NULL)
		fail("archive \"%s\" must hold exactly one folder", url);
	return folder_inside(package, names.head->val);
}

static void
choose_tarball(Package *package, const LocalProject *project)
{
	if (node_get(package->entry, "name") == NULL)
		node_fail(package->entry, "a tarball needs a name");
	read_folder(package, unpack(package, package->address), project);
	package->name = node_text(node_get(package->entry, "name"));
}

static void
warn_of_redirect(const Package *package, const Node *page)
{
	const char *owner = node_text(node_get(page, "redirectnamespace"));
	const char *name = node_text(node_get(page, "redirectname"));

	if (owner == NULL && name == NULL)
		return;
	warning_deprecate(
		"PackageRedirectDeprecation", psprintf("the name \"%s\"", package->address),
		psprintf("Write \"%s/%s\".",
				 owner != NULL ? owner : pnstrdup(package->address, strcspn(package->address, "/")),
				 name != NULL ? name : path_name(package->address)));
}

static const Node *
hub_releases(const Package *package)
{
	const char *hub = getenv("DBT_PACKAGE_HUB_URL");
	const char *url;
	const Node *page;

	if (!matches(package->address, "^[A-Za-z0-9_-][A-Za-z0-9_.-]*/[A-Za-z0-9_.-]+$"))
		node_fail(package->entry,
				  psprintf("\"%s\" is not a name on the hub, such as \"dbt-labs/dbt_utils\"",
						   package->address));
	if (package->conditions->count == 0)
		node_fail(package->entry, psprintf("package \"%s\" needs a version", package->address));
	if (hub == NULL || hub[0] == '\0')
		hub = USUAL_HUB;
	url = psprintf("%s%sapi/v1/%s.json", hub, hub[strlen(hub) - 1] == '/' ? "" : "/",
				   package->address);
	page = document_parse_json(download(url)->data, url);
	warn_of_redirect(package, page);
	return node_get(page, "versions");
}

static bool
is_installable(const Package *package, const char *version, const Node *release)
{
	bool allows_prerelease = package->allows_prerelease;

	for (int i = 0; i < package->conditions->count; i++)
		allows_prerelease |= version_is_prerelease(node_text(package->conditions->items[i]));
	return version_is_valid(version) && version_satisfies(version, package->conditions) &&
		   (allows_prerelease || !version_is_prerelease(version)) &&
		   version_satisfies(DBT_VERSION, node_as_list(node_get(release, "require_dbt_version")));
}

/* The hub's latest release that is no prerelease, if it is newer than the chosen one; or NULL. */
static const char *
newer_version(const Node *releases, const char *chosen)
{
	const char *latest = chosen;

	for (int i = 0; i < releases->count; i++)
		if (version_is_valid(releases->keys[i]) && !version_is_prerelease(releases->keys[i]) &&
			version_compare(releases->keys[i], latest) > 0)
			latest = releases->keys[i];
	return latest != chosen ? latest : NULL;
}

static void
choose_release(Package *package, const LocalProject *project)
{
	const Node *releases = hub_releases(package);

	package->pin = NULL;
	for (int i = 0; i < node_count(releases) && releases->kind == NODE_MAP; i++)
		if (is_installable(package, releases->keys[i], releases->items[i]) &&
			(package->pin == NULL || version_compare(releases->keys[i], package->pin) > 0))
		{
			package->pin = releases->keys[i];
			package->release = releases->items[i];
		}
	if (package->pin == NULL)
		fail("package \"%s\" has no version for dbt %s that satisfies %s", package->address,
			 DBT_VERSION, document_json(package->conditions, false));
	package->newer = newer_version(releases, package->pin);
	package->name = node_text(node_get(package->release, "name"));
	package->needs = node_as_list(node_get(package->release, "packages"));
}

static void
fetch_release(Package *package)
{
	const char *url = node_text(node_get(node_get(package->release, "downloads"), "tarball"));

	if (url == NULL)
		node_fail(package->release, "the release has no archive");
	package->folder = unpack(package, url);
}

const PackageSource *
package_source(const Node *entry)
{
	static const PackageSource sources[] = {
		{"local", NULL, choose_local},
		{"tarball", NULL, choose_tarball},
		{"git", "revision", choose_git},
		{"private", "revision", choose_private},
		{"package", "version", choose_release, fetch_release},
	};

	for (size_t i = 0; i < lengthof(sources); i++)
		if (node_get(entry, sources[i].key) != NULL)
			return &sources[i];
	node_fail(entry, "a package needs one of the keys package, git, private, local or tarball");
}
