/* The methods of agate's tables. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/errors.h"
#include "context/table.h"
#include "jinja/python.h"

static int
column_position(const ResultTable *table, const Value *name)
{
	int position = table_key_position(table->names, name);

	if (position < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the result has no column \"%s\"", value_str(name)),
				errdetail("Its columns are %s.", value_repr(table->names)));
	return position;
}

Value *
table_names_argument(const Value *key)
{
	Value *names = value_tuple();

	value_extend(names, value_string_list(value_strings(key)));
	return names;
}

Value *
table_project(const ResultTable *table, Value *names)
{
	Value *tuples = value_list();

	for (int row = 0; row < table->tuples->list.count; row++)
		value_append(tuples, value_tuple());
	for (int i = 0; i < names->list.count; i++)
	{
		int column = column_position(table, names->list.items[i]);

		CHECK_FOR_INTERRUPTS();
		for (int row = 0; row < tuples->list.count; row++)
			value_append(tuples->list.items[row],
						 table->tuples->list.items[row]->list.items[column]);
	}
	return table_create(names, tuples);
}

/* The key of each row: a tuple of the named columns' cells, or what a macro gives for the row. */
static Value *
row_keys(ResultTable *table, Value *key)
{
	Value *keys = value_list();

	if (!value_is(key, VALUE_OBJECT) || key->object.class->call == NULL)
		return table_tuples(table_project(table, table_names_argument(key)));
	for (int row = 0; row < table->tuples->list.count; row++)
	{
		value_append(keys, value_tuple());
		value_append(keys->list.items[row],
					 jinja_call(key, call_args(1, table_rows(table)->list.items[row])));
	}
	return keys;
}

/* The numbers of the rows that have each key. */
static Value *
rows_by_key(const Value *keys)
{
	Value *groups = value_dict();

	for (int row = 0; row < keys->list.count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (dict_lookup(groups, keys->list.items[row]) == NULL)
			dict_store(groups, keys->list.items[row], value_list());
		value_append(dict_lookup(groups, keys->list.items[row]), value_int(row));
	}
	return groups;
}

static Value *
table_select(void *state, const CallArgs *args)
{
	Value *key;

	call_bind(args, "select(key)", &key);
	return table_project(state, table_names_argument(key));
}

static Value *
table_exclude(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *kept = value_tuple();
	Value *key;

	call_bind(args, "exclude(key)", &key);
	key = table_names_argument(key);
	for (int i = 0; i < table->names->list.count; i++)
	{
		if (table_key_position(key, table->names->list.items[i]) < 0)
			value_append(kept, table->names->list.items[i]);
	}
	return table_project(table, kept);
}

/* New names come as a dict by old name, or in order. */
static Value *
table_rename(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *names = value_tuple();
	Value *given;

	call_bind(args, "rename(column_names?)", &given);
	if (!value_is_missing(given) && !value_is(given, VALUE_DICT))
		given = value_elements(given);
	for (int i = 0; i < table->names->list.count; i++)
	{
		Value *old = table->names->list.items[i];
		Value *name =
			value_is_sequence(given) ? python_item(given, value_int(i)) : dict_lookup(given, old);

		value_append(names, name != NULL ? name : old);
	}
	return table_create(names, table->tuples);
}

static Value *
table_limit(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *start;
	Value *stop;
	Value *step;

	call_bind(args, "limit(start_or_stop?, stop?, step?)", &start, &stop, &step);
	return table_create(table->names, stop == NULL && step == NULL
										  ? python_slice(table->tuples, NULL, start, NULL)
										  : python_slice(table->tuples, start, stop, step));
}

static Value *
table_order_by(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *tuples = python_slice(table->tuples, NULL, NULL, NULL);
	Value *keys;
	Value *key;
	Value *reverse;

	call_bind(args, "order_by(key, reverse?)", &key, &reverse);
	keys = row_keys(state, key);

	/* Pairing each value with whether it is null puts nulls last, and never compares them. */
	for (int row = 0; row < keys->list.count; row++)
	{
		Value *cells = keys->list.items[row];

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < cells->list.count; i++)
			cells->list.items[i] = value_pair(value_bool(value_is_missing(cells->list.items[i])),
											  cells->list.items[i]);
	}
	value_sort(tuples, keys, value_is_true(reverse));
	return table_create(table->names, tuples);
}

static Value *
table_distinct(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *seen = value_set();
	Value *tuples = value_list();
	Value *keys;
	Value *key;

	call_bind(args, "distinct(key?)", &key);
	keys = value_is_missing(key) ? table->tuples : row_keys(state, key);
	for (int row = 0; row < keys->list.count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (dict_lookup(seen, keys->list.items[row]) == NULL)
			value_append(tuples, table->tuples->list.items[row]);
		dict_store(seen, keys->list.items[row], value_none());
	}
	return table_create(table->names, tuples);
}

static Value *
table_where(void *state, const CallArgs *args)
{
	ResultTable *table = state;
	Value *tuples = value_list();
	Value *test;

	call_bind(args, "where(test)", &test);
	for (int row = 0; row < table->tuples->list.count; row++)
	{
		if (value_is_true(jinja_call(test, call_args(1, table_rows(table)->list.items[row]))))
			value_append(tuples, table->tuples->list.items[row]);
	}
	return table_create(table->names, tuples);
}

static Value *
table_find(void *state, const CallArgs *args)
{
	const Value *rows = table_rows(state);
	Value *test;

	call_bind(args, "find(test)", &test);
	for (int row = 0; row < rows->list.count; row++)
	{
		if (value_is_true(jinja_call(test, call_args(1, rows->list.items[row]))))
			return rows->list.items[row];
	}
	return value_none();
}

static Value *
table_group_by(void *state, const CallArgs *args)
{
	ResultTable *table = state;
	Value *tables = value_tuple();
	Value *keys = value_tuple();
	Value *groups;
	Value *key;
	Value *key_name;

	call_bind(args, "group_by(key, key_name?)", &key, &key_name);
	groups = rows_by_key(row_keys(table, key));
	for (int i = 0; i < dict_count(groups); i++)
	{
		const Value *cells = dict_key_at(groups, i);
		const Value *rows = dict_value_at(groups, i);
		Value *tuples = value_list();

		if (cells->list.count != 1)
			raise_type_error("group_by() takes one column");
		for (int k = 0; k < rows->list.count; k++)
			value_append(tuples, table->tuples->list.items[rows->list.items[k]->integer]);
		value_append(keys, cells->list.items[0]);
		value_append(tables, table_create(table->names, tuples));
	}
	return table_sequence("TableSet", tables, keys, NULL);
}

/* Without a key, rows match by position. */
static Value *
join_keys(ResultTable *table, Value *key)
{
	Value *numbers = value_list();

	if (!value_is_missing(key))
		return row_keys(table, key);
	for (int row = 0; row < table->tuples->list.count; row++)
		value_append(numbers, value_int(row));
	return numbers;
}

/* A name of the right table that the left one has too ends in "2". */
static Value *
joined_names(const Value *left, const Value *right)
{
	Value *names = value_copy(left);

	for (int i = 0; i < right->list.count; i++)
	{
		Value *name = right->list.items[i];

		value_append(names, table_key_position(left, name) < 0
								? name
								: value_string(psprintf("%s2", value_str(name))));
	}
	return names;
}

static Value *
table_join(void *state, const CallArgs *args)
{
	ResultTable *left = state;
	ResultTable *right;
	Value *tuples = value_list();
	Value *nulls = value_tuple();
	Value *other;
	Value *left_key;
	Value *right_key;
	Value *inner;
	Value *keys;
	Value *groups;

	call_bind(args, "join(right_table, left_key?, right_key?, inner?)", &other, &left_key,
			  &right_key, &inner);
	right = table_argument(other, "right_table");
	if (value_is_missing(right_key))
		right_key = left_key;
	keys = join_keys(left, left_key);
	groups = rows_by_key(join_keys(right, right_key));
	if (value_is(right_key, VALUE_STRING) || value_is_sequence(right_key))
		right = table_exclude(right, call_args(1, right_key))->object.state;
	while (nulls->list.count < right->names->list.count)
		value_append(nulls, value_none());

	for (int row = 0; row < keys->list.count; row++)
	{
		Value *cells = left->tuples->list.items[row];
		const Value *matches = dict_lookup(groups, keys->list.items[row]);

		CHECK_FOR_INTERRUPTS();
		if (matches == NULL && !value_is_true(inner))
			value_append(tuples, python_arithmetic(PYTHON_ADD, cells, nulls));
		for (int i = 0; matches != NULL && i < matches->list.count; i++)
			value_append(tuples, python_arithmetic(
									 PYTHON_ADD, cells,
									 right->tuples->list.items[matches->list.items[i]->integer]));
	}
	return table_create(joined_names(left->names, right->names), tuples);
}

static Value *
table_print_table(void *state, const CallArgs *args)
{
	const ResultTable *table = state;

	return table_print_grid(table->names, table->tuples, args);
}

static Value *
table_print_csv(void *state, const CallArgs *args)
{
	const ResultTable *table = state;

	return table_print_delimited(table->names, table->tuples, args);
}

static Value *
table_print_json(void *state, const CallArgs *args)
{
	const ResultTable *table = state;

	return table_print_objects(table->names, table->tuples);
}

static Value *
table_print_structure(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *tuples = value_list();
	Value *output;
	Value *max_rows;

	call_bind(args, "print_structure(output?, max_rows?)", &output, &max_rows);
	for (int i = 0; i < table->names->list.count; i++)
		value_append(tuples, value_pair(table->names->list.items[i],
										value_string(table_column_type(table, i))));
	return table_print_grid(value_pair(value_string("column"), value_string("data_type")), tuples,
							call_args(4, max_rows != NULL ? max_rows : value_none(), value_none(),
									  value_none(), value_none()));
}

static Value *
table_to_file(void *state, const CallArgs *args)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("templates cannot write files on the server"),
			errhint("Use print_csv() or print_json()."));
}

const ValueMethod table_methods[] = {
	{"distinct", table_distinct},
	{"exclude", table_exclude},
	{"find", table_find},
	{"group_by", table_group_by},
	{"join", table_join},
	{"limit", table_limit},
	{"merge", table_merge},
	{"order_by", table_order_by},
	{"pivot", table_pivot},
	{"print_csv", table_print_csv},
	{"print_json", table_print_json},
	{"print_structure", table_print_structure},
	{"print_table", table_print_table},
	{"rename", table_rename},
	{"select", table_select},
	{"to_csv", table_to_file},
	{"to_json", table_to_file},
	{"where", table_where},
	{NULL},
};
