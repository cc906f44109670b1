/* Between names here and names on an engine. */
#ifndef TRANSFORMER_REMOTE_NAMES_H
#define TRANSFORMER_REMOTE_NAMES_H

#include "access/attnum.h"

#include "remote/service.h"

/* In an option, a name is folded unless it stands in double quotes. NULL stays NULL. */
extern char *names_from_option(const RemoteService *service, const char *option);
extern const char *names_to_option(const RemoteService *service, const char *name);

/* What a local name stands for when no option says. */
extern const char *names_from_local(const RemoteService *service, const char *name);

extern RemoteName names_of_table(const RemoteConnection *connection, Oid relid);
extern const char *names_of_column(const RemoteConnection *connection, Oid relid,
								   AttrNumber attribute);
extern bool names_is_read_as_text(Oid relid, AttrNumber attribute);

#endif
