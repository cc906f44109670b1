/* The errors that Python calls TypeError, ValueError and OverflowError. */
#ifndef TRANSFORMER_BASE_ERRORS_H
#define TRANSFORMER_BASE_ERRORS_H

#define raise_type_error(...)                                                                      \
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg(__VA_ARGS__))
#define raise_value_error(...)                                                                     \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg(__VA_ARGS__))
#define raise_limit_error(...)                                                                     \
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg(__VA_ARGS__))

#endif
