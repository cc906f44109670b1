/* Equality, order and hashes of values. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "base/errors.h"
#include "base/number.h"
#include "base/temporal.h"

typedef struct SortItem
{
	Value *key;
	Value *item;
	int position;
} SortItem;

static bool
same_or_equal(const Value *left, const Value *right)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	return left == right || value_equals(left, right);
}

static int
common_prefix(const Value *left, const Value *right)
{
	int i = 0;

	while (i < left->list.count && i < right->list.count &&
		   same_or_equal(left->list.items[i], right->list.items[i]))
		i++;
	return i;
}

static bool
is_subset(const Value *left, const Value *right)
{
	for (int i = 0; i < dict_count(left); i++)
	{
		Value *item = dict_lookup(right, dict_key_at(left, i));

		if (item == NULL ||
			(left->kind == VALUE_DICT && !same_or_equal(dict_value_at(left, i), item)))
			return false;
	}
	return true;
}

static bool
object_equals(const Value *object, const Value *other)
{
	if (object->kind != VALUE_OBJECT)
		return false;
	if (object->object.class->equals != NULL)
		return object->object.class->equals(object->object.state, other);
	return other->kind == VALUE_OBJECT && other->object.class == object->object.class &&
		   other->object.state == object->object.state;
}

bool
value_equals(const Value *left, const Value *right)
{
	if (left == NULL || right == NULL)
		return left == right;
	if (value_is_number(left) && value_is_number(right))
		return number_compare(left, right) == 0;
	if (left->kind == VALUE_OBJECT || right->kind == VALUE_OBJECT)
		return object_equals(left, right) || object_equals(right, left);
	if (left->kind != right->kind)
		return false;

	switch (left->kind)
	{
		case VALUE_UNDEFINED:
		case VALUE_NONE:
			return true;
		case VALUE_STRING:
			return left->string.length == right->string.length &&
				   memcmp(value_str(left), value_str(right), left->string.length) == 0;
		case VALUE_LIST:
		case VALUE_TUPLE:
			return left->list.count == right->list.count &&
				   common_prefix(left, right) == left->list.count;
		case VALUE_DICT:
		case VALUE_SET:
			return dict_count(left) == dict_count(right) && is_subset(left, right);
		default:
			return temporal_is_aware(left) == temporal_is_aware(right) &&
				   value_timestamp(left) == value_timestamp(right);
	}
}

static int
sign_of(int64 difference)
{
	return (difference > 0) - (difference < 0);
}

static int
order_sets(const Value *left, const Value *right)
{
	int order = sign_of(dict_count(left) - dict_count(right));

	return (order <= 0 ? is_subset(left, right) : is_subset(right, left)) ? order
																		  : NUMBER_UNORDERED;
}

/* -1, 0, 1 or NUMBER_UNORDERED. */
static int
partial_order(const Value *left, const Value *right)
{
	check_stack_depth();
	if (value_is_number(left) && value_is_number(right))
		return number_compare(left, right);
	if (value_is(left, VALUE_STRING) && value_is(right, VALUE_STRING))
		return sign_of(strcmp(value_str(left), value_str(right)));
	if (value_is(left, VALUE_SET) && value_is(right, VALUE_SET))
		return order_sets(left, right);
	if (value_is_sequence(left) && value_is(right, left->kind))
	{
		int i = common_prefix(left, right);

		if (i < left->list.count && i < right->list.count)
			return partial_order(left->list.items[i], right->list.items[i]);
		return sign_of(left->list.count - right->list.count);
	}
	if (value_is_temporal(left) && value_is(right, left->kind))
	{
		if (temporal_is_aware(left) != temporal_is_aware(right))
			raise_type_error("cannot compare offset-naive and offset-aware datetimes");
		return (value_timestamp(left) > value_timestamp(right)) -
			   (value_timestamp(left) < value_timestamp(right));
	}
	value_require_defined(left);
	value_require_defined(right);
	raise_type_error("ordering is not supported between instances of '%s' and '%s'",
					 value_type_name(left), value_type_name(right));
}

int
value_compare(const Value *left, const Value *right)
{
	int order = partial_order(left, right);

	return order == NUMBER_UNORDERED ? 0 : order;
}

bool
value_less(const Value *left, const Value *right, bool or_equal)
{
	int order = partial_order(left, right);

	return order < 0 || (or_equal && order == 0);
}

static int
compare_sort_items(const void *a, const void *b, void *reverse)
{
	const SortItem *left = a;
	const SortItem *right = b;
	int order = value_compare(left->key, right->key);

	CHECK_FOR_INTERRUPTS();
	if (order == 0)
		return left->position - right->position;
	return *(bool *) reverse ? -order : order;
}

void
value_sort(Value *list, const Value *keys, bool reverse)
{
	int count = Min(list->list.count, keys->list.count);
	SortItem *items = palloc(count * sizeof(SortItem));

	for (int i = 0; i < count; i++)
		items[i] = (SortItem){keys->list.items[i], list->list.items[i], i};
	qsort_arg(items, count, sizeof(SortItem), compare_sort_items, &reverse);
	sequence_unshare(list);
	for (int i = 0; i < count; i++)
		list->list.items[i] = items[i].item;
	pfree(items);
}

/* Numbers that are equal have the same nearest double, whatever their kind. */
static uint32
hash_double(double real)
{
	if (real == 0)
		return 0;
	return hash_bytes((const unsigned char *) &real, sizeof(real));
}

static uint32
hash_object(const Value *value)
{
	const char *text;

	if (value->object.class->equals == NULL)
		return hash_bytes((const unsigned char *) &value->object.state, sizeof(void *));
	text = value_str(value);
	return hash_bytes((const unsigned char *) text, (int) strlen(text));
}

uint32
value_hash(const Value *value)
{
	uint32 hash = 0;

	if (value_is(value, VALUE_STRING))
		return hash_bytes((const unsigned char *) value_str(value), value->string.length);
	if (value_is_missing(value))
		return 0;
	if (value_is_number(value))
		return hash_double(number_double(value));
	if (value_is_temporal(value))
		return hash_double((double) value_timestamp(value));
	if (value->kind == VALUE_OBJECT)
		return hash_object(value);
	if (value->kind != VALUE_TUPLE)
		raise_type_error("unhashable type: '%s'", value_type_name(value));

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < value->list.count; i++)
		hash = hash_combine(hash, value_hash(value->list.items[i]));
	return hash;
}
