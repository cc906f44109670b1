/* package-lock.yml, in the form that dbt reads and writes. */
#include "postgres_fe.h"

#include <openssl/sha.h>

#include "cli/package.h"
#include "cli/template.h"
#include "cli/util.h"

#define LOCK_FILE "package-lock.yml"

/* The fields that dbt's record of an entry has even if the entry does not. */
static const struct
{
	const char *source;
	const char *key;
	const char *usual;
} optional_fields[] = {
	{"git", "revision", "null"},
	{"git", "subdirectory", "null"},
	{"git", "warn-unpinned", "null"},
	{"package", "install_prerelease", "false"},
};

static char *
entry_record(const LocalProject *project, Node *entry)
{
	Node *record = template_render(entry, project->vars, SECRETS_ALLOWED);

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
	const char *keys[] = {"git",	  "local",		  "name",	 "package",
						  "revision", "subdirectory", "tarball", "version"};
	Node *fields = node_create(NODE_MAP);
	char bullet = '-';

	/* An address goes in as it was written, without the tokens that env_var() fills in. */
	node_set(fields, source->key,
			 node_get(matches(source->key, "git|tarball") ? package->written : package->entry,
					  source->key));
	node_set(fields, "name", node_string(package->name));
	node_set(fields, "subdirectory",
			 node_string(node_text(node_get(package->entry, "subdirectory"))));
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
