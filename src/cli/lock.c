/* Writing package-lock.yml and packages.yml, in the form that dbt reads and writes. */
#include "postgres_fe.h"

#include <openssl/sha.h>

#include "cli/package.h"
#include "cli/render.h"
#include "cli/util.h"

#define LOCK_FILE "package-lock.yml"

/* The fields that dbt's record of an entry has even if the entry does not. */
static const struct
{
	const char *source;
	const char *key;
	const char *usual;
} optional_fields[] = {
	{"git", "revision", "null"},		 {"git", "subdirectory", "null"},
	{"git", "warn-unpinned", "null"},	 {"package", "install_prerelease", "false"},
	{"private", "provider", "null"},	 {"private", "revision", "null"},
	{"private", "subdirectory", "null"}, {"private", "warn-unpinned", "null"},
};

static char *
entry_record(const LocalProject *project, Node *entry)
{
	Node *record = render_node(entry, project->vars, SECRETS_ALLOWED);

	for (size_t i = 0; i < lengthof(optional_fields); i++)
		if (strcmp(optional_fields[i].source, package_source(entry)->key) == 0 &&
			node_get(record, optional_fields[i].key) == NULL)
			node_set(record, optional_fields[i].key, node_plain(optional_fields[i].usual));
	node_set(record, "unrendered", entry);
	return document_json(record, true);
}

/* dbt's sha1_hash, which tells whether the lock file was made from the present packages.yml. */
static char *
entries_hash(const LocalProject *project, const Node *entries)
{
	char **records = palloc(entries->count * sizeof(char *));
	unsigned char digest[SHA_DIGEST_LENGTH];
	StringInfoData text;

	for (int i = 0; i < entries->count; i++)
		records[i] = entry_record(project, entries->items[i]);
	qsort(records, entries->count, sizeof(char *), pg_qsort_strcmp);
	initStringInfo(&text);
	for (int i = 0; i < entries->count; i++)
		appendStringInfo(&text, "%s%s", i > 0 ? "\n" : "", records[i]);
	SHA1((const unsigned char *) text.data, text.len, digest);
	return hex_text(digest, sizeof(digest));
}

Node *
lock_read(const LocalProject *project, const Node *entries)
{
	const Node *lock = document_read(path_join(project->folder, LOCK_FILE));
	const char *hash = node_text(node_get(lock, "sha1_hash"));

	if (hash == NULL || strcmp(hash, entries_hash(project, entries)) != 0)
		return NULL;
	return node_as_list(node_get(lock, "packages"));
}

/* Quotes a text where PyYAML would, so that dbt and we do not rewrite each other's lines. */
static const char *
scalar(const char *text)
{
	if (node_plain(text)->kind == NODE_STRING && matches(text, "^[A-Za-z0-9_./~]([^ ]| [^ #])*$") &&
		!matches(text, ":( |$)|[[:cntrl:]]"))
		return text;
	if (matches(text, "[[:cntrl:]]"))
		return document_json(node_string(text), false);
	return psprintf("'%s'", replace_all(text, "'", "''"));
}

static void
write_entry(StringInfo lock, const Package *package)
{
	const PackageSource *source = package->source;
	const char *keys[] = {"git",	  "local",	  "name",		  "package", "private",
						  "provider", "revision", "subdirectory", "tarball", "version"};
	Node *fields = node_create(NODE_MAP);
	char bullet = '-';

	/* An address goes in as it was written, without the tokens that env_var() fills in. */
	node_set(fields, source->key,
			 node_get(matches(source->key, "git|tarball") ? package->written : package->entry,
					  source->key));
	node_set(fields, "name", node_string(package->name));
	node_set(fields, "subdirectory",
			 node_string(node_text(node_get(package->entry, "subdirectory"))));
	if (strcmp(source->key, "private") == 0)
		node_set(fields, "provider", node_string(node_text(node_get(package->entry, "provider"))));
	if (source->pin_key != NULL)
		node_set(fields, source->pin_key, node_string(package->pin));
	for (size_t i = 0; i < lengthof(keys); i++)
		if (node_get(fields, keys[i]) != NULL)
		{
			appendStringInfo(lock, "  %c %s: %s\n", bullet, keys[i],
							 scalar(node_text(node_get(fields, keys[i]))));
			bullet = ' ';
		}
}

void
lock_write(const LocalProject *project, const Node *entries, const SimplePtrList *packages)
{
	StringInfoData lock;

	initStringInfo(&lock);
	appendStringInfoString(&lock, "packages:\n");
	for (const SimplePtrListCell *cell = packages->head; cell != NULL; cell = cell->next)
		write_entry(&lock, cell->ptr);
	appendStringInfo(&lock, "sha1_hash: %s\n", scalar(entries_hash(project, entries)));
	file_write_text(path_join(project->folder, LOCK_FILE), lock.data);
}

/* A package's name without its owner or host, so that its hub and git entries are alike. */
static const char *
short_name(const char *address)
{
	return replace_all(replace_all(path_name(address), ".git", ""), "-", "_");
}

static Node *
added_entry(const Options *options)
{
	const char *source = options->package_source != NULL ? options->package_source : "hub";
	const char *text = options->added_package;
	const char *at = strcmp(source, "local") != 0 ? strrchr(text, '@') : NULL;
	bool is_hub = strcmp(source, "hub") == 0;
	Node *entry;

	if (!matches(source, "^(hub|git|local)$"))
		fail("--source must be one of hub, git, local");
	if (at == NULL && strcmp(source, "local") != 0)
		fail("--add-package needs a version, as in \"%s@1.0.0\"", text);
	entry = node_entry(is_hub ? "package" : source,
					   node_string(at != NULL ? pnstrdup(text, at - text) : text));
	if (at != NULL && strchr(at, ',') != NULL)
		node_set(
			entry, "version",
			document_parse(psprintf("['%s']", replace_all(at + 1, ",", "','")), "--add-package"));
	else if (at != NULL)
		node_set(entry, is_hub ? "version" : "revision", node_string(at + 1));
	return entry;
}

static void
write_listed(StringInfo text, const Node *entry)
{
	for (int i = 0; i < entry->count; i++)
	{
		const Node *value = entry->items[i];

		appendStringInfo(text, "  %c %s: %s\n", i == 0 ? '-' : ' ', scalar(entry->keys[i]),
						 value->kind == NODE_STRING ? scalar(value->text)
													: document_json(value, false));
	}
}

/* As in dbt, the file is written anew, and the entry replaces any other for that package. */
void
package_list_add(const LocalProject *project, const Options *options)
{
	const Node *added = added_entry(options);
	const char *other_path = path_join(project->folder, "dependencies.yml");
	const char *path = node_get(document_read(other_path), "packages") != NULL
						   ? other_path
						   : path_join(project->folder, "packages.yml");
	const Node *file = document_read(path);
	const Node *entries = package_entries(project->folder);
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < node_count(file); i++)
		if (strcmp(file->keys[i], "packages") != 0)
			appendStringInfo(&text, "%s: %s\n", scalar(file->keys[i]),
							 document_json(file->items[i], false));
	appendStringInfoString(&text, "packages:\n");
	for (int i = 0; i < entries->count; i++)
	{
		const Node *entry = entries->items[i];

		if (strcmp(short_name(node_text(node_get(entry, package_source(entry)->key))),
				   short_name(added->items[0]->text)) != 0)
			write_listed(&text, entry);
	}
	write_listed(&text, added);
	file_write_text(path, text.data);
}
