/* Units of work that succeed or fail as a whole. */
#ifndef TRANSFORMER_ENGINE_TRANSACTION_H
#define TRANSFORMER_ENGINE_TRANSACTION_H

typedef void (*TransactionBody)(void *arg);

/*
 * Runs body in a transaction of its own, or in a subtransaction if one is
 * open. It runs in the caller's memory context, with an active snapshot.
 * Returns NULL, or the error after rolling back. A cancel is thrown again,
 * but a statement that passed statement_timeout is an error like any other.
 */
extern ErrorData *transaction_try(TransactionBody body, void *arg);

/* The same, but every error is thrown. */
extern void transaction_run(TransactionBody body, void *arg);

/* The same, but what body did is rolled back even if it succeeds, and it says nothing. */
extern void transaction_rehearse(TransactionBody body, void *arg);

/*
 * As transaction_try(), but if no transaction is open, none is opened: for a
 * body that calls execute_outside_transaction.
 */
extern ErrorData *transaction_try_outside(TransactionBody body, void *arg);

#endif
