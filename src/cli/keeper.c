/* The process that makes the private server, runs it, and stops it when it is idle. */
#include "postgres_fe.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/keeper.h"
#include "cli/util.h"

#define OWN_PROGRAM "/proc/self/exe"
#define IDLE_VARIABLE "TRANSFORMER_IDLE_SECONDS"
#define USUAL_IDLE_SECONDS "300"
#define WATCH_MICROSECONDS 100000L

/* The folder of another version is removed once it has not been used for this long. */
#define ABANDONED_SECONDS (7L * 24 * 60 * 60)

/* Exists only while the server is down after an orderly stop. It says which build made the data. */
#define SOUND_MARK "sound"

/*
 * PostgreSQL refuses to run as root, so root's server runs as this user. Its group is one that no
 * account has, which keeps the user's other processes from looking into the server's through /proc.
 */
#define UNPRIVILEGED_USER "nobody"
#define UNUSED_GROUP 65533

extern char **environ;

/* Nothing here must survive a crash, and nothing that a command sends may reach the log. */
static const char *const server_settings[] = {
	"--listen_addresses=",
	"--unix_socket_permissions=0700",
	"--fsync=off",
	"--full_page_writes=off",
	"--wal_level=minimal",
	"--max_wal_senders=0",
	"--min_wal_size=2MB",
	"--max_wal_size=32MB",
	"--shared_buffers=32MB",
	"--max_worker_processes=64",
	"--jit=off",
	"--client_connection_check_interval=1s",
	"--log_min_messages=fatal",
	"--log_min_error_statement=panic",
	"--log_checkpoints=off",
};

typedef struct Keeper
{
	const char *programs; /* the folder of this program, and so of PostgreSQL's */
	const char *build;	  /* changes when the program is installed again */
	const char *sockets;
	const char *data;
	const struct passwd *user; /* to run the server as; NULL for the keeper's own */
	int commands_lock;
	long idle_seconds;
} Keeper;

char *
descriptor_path(int descriptor)
{
	return psprintf("/proc/self/fd/%d", descriptor);
}

static int
open_or_fail(const char *path, int flags)
{
	int descriptor = open(path, flags, S_IRUSR | S_IWUSR);

	if (descriptor < 0)
		fail("could not open \"%s\": %m", path);
	return descriptor;
}

int
keeper_open_lock(const char *folder, const char *name)
{
	return open_or_fail(path_join(folder, name), O_RDWR | O_CREAT | O_CLOEXEC);
}

static pid_t
fork_or_fail(void)
{
	pid_t child;

	fflush(NULL);
	child = fork();
	if (child < 0)
		fail("could not start a process: %m");
	return child;
}

/*
 * The server outlives this command and serves others, so it gets none of
 * its settings or secrets.
 */
static char **
lasting_environment(void)
{
	Size count = 0;
	char **kept;

	while (environ[count] != NULL)
		count++;
	kept = palloc0((count + 1) * sizeof(char *));
	count = 0;
	for (char **variable = environ; *variable != NULL; variable++)
		if (matches(*variable, "^(HOME|PATH|LD_[A-Z_]+|SSL_CERT_(FILE|DIR))="))
			kept[count++] = *variable;
	return kept;
}

/*
 * The lock becomes standard input. Whoever reads the command's pipes must
 * not wait for the keeper.
 */
static void __attribute__((noreturn))
become_keeper(const char *folder, int lock, int log, const char *idle_seconds)
{
	SimpleStringList descriptors = folder_entries("/proc/self/fd");

	if (setsid() < 0 || chdir(folder) != 0 || dup2(lock, STDIN_FILENO) < 0 ||
		dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
		_exit(EXIT_FAILURE);
	for (const SimpleStringListCell *cell = descriptors.head; cell != NULL; cell = cell->next)
		if (strtol(cell->val, NULL, 10) > STDERR_FILENO)
			close((int) strtol(cell->val, NULL, 10));
	execle(path_resolve(OWN_PROGRAM), KEEPER_NAME, idle_seconds, NULL, lasting_environment());
	_exit(EXIT_FAILURE);
}

bool
keeper_exists(const char *folder)
{
	int lock = keeper_open_lock(folder, KEEPER_LOCK);
	bool is_held = flock(lock, LOCK_SH | LOCK_NB) != 0;

	close(lock);
	return is_held;
}

bool
keeper_start(const char *folder)
{
	const char *given = getenv(IDLE_VARIABLE);
	const char *idle_seconds = given != NULL && given[0] != '\0' ? given : USUAL_IDLE_SECONDS;
	int lock = keeper_open_lock(folder, KEEPER_LOCK);
	bool is_free = flock(lock, LOCK_EX | LOCK_NB) == 0;

	if (!matches(idle_seconds, "^[0-9]{1,9}$"))
		fail("%s must be a whole number, not \"%s\"", IDLE_VARIABLE, idle_seconds);
	if (is_free)
	{
		int log = open_or_fail(path_join(folder, KEEPER_LOG), O_WRONLY | O_CREAT | O_TRUNC);

		if (fork_or_fail() == 0)
			become_keeper(folder, lock, log, idle_seconds);
		close(log);
	}
	close(lock);
	return is_free;
}

/* Starts one of PostgreSQL's programs. If the keeper is killed, that ends too. */
static pid_t
start_program(const Keeper *keeper, const char **arguments)
{
	const struct passwd *user = keeper->user;
	pid_t child = fork_or_fail();

	if (child != 0)
		return child;
	if (chdir("/") != 0 ||
		(user != NULL && (setgroups(0, NULL) != 0 || setgid(UNUSED_GROUP) != 0 ||
						  setuid(user->pw_uid) != 0 || setenv("HOME", user->pw_dir, true) != 0)))
		fail("could not become user \"%s\": %m", UNPRIVILEGED_USER);
	prctl(PR_SET_PDEATHSIG, SIGQUIT);
	arguments[0] = path_join(keeper->programs, arguments[0]);
	execv(arguments[0], (char *const *) arguments);
	fail("could not run \"%s\"%s: %m", arguments[0],
		 user != NULL ? " as user \"" UNPRIVILEGED_USER "\"" : "");
}

static bool
succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && status == 0;
}

/* Data that was not shut down in order may be torn, and is quicker to make again than to check. */
static void
prepare_data(const Keeper *keeper)
{
	bool is_sound = path_exists(SOUND_MARK) && strcmp(file_read(SOUND_MARK), keeper->build) == 0;

	unlink(SOUND_MARK);
	if (is_sound)
		return;
	if (!rmtree(SERVER_FOLDER, false))
		fail("could not remove the old data");

	/* Without a zone, initdb would search for this machine's. */
	setenv("TZ", "UTC", true);
	if (!succeeds(start_program(
			keeper, (const char *[]){"initdb", "--pgdata", keeper->data, "--username", PRIVATE_ROLE,
									 "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync",
									 "--no-instructions", "--wal-segsize=1", NULL})))
		fail("could not make the data folder");

	/* What initdb printed would bury the cause of a later failure. */
	if (ftruncate(STDOUT_FILENO, 0) != 0 || lseek(STDOUT_FILENO, 0, SEEK_SET) != 0)
		fail("could not empty the log: %m");
}

static pid_t
start_server(const Keeper *keeper)
{
	const char *places[] = {"postgres",		 "-D", keeper->data, "-k",
							keeper->sockets, "-p", PRIVATE_PORT};
	const char *arguments[lengthof(places) + lengthof(server_settings) + 1] = {0};

	memcpy(arguments, places, sizeof(places));
	memcpy(arguments + lengthof(places), server_settings, sizeof(server_settings));
	return start_program(keeper, arguments);
}

/*
 * Returns once the server should stop, holding the lock so that a new command waits for that. A
 * command touches the lock's file, since it may come and go between two looks.
 */
static void
wait_until_idle(const Keeper *keeper, pid_t server)
{
	for (;; pg_usleep(WATCH_MICROSECONDS))
	{
		struct stat lock;

		if (waitpid(server, NULL, WNOHANG) != 0)
			fail("the server has ended");
		if (flock(keeper->commands_lock, LOCK_EX | LOCK_NB) != 0)
			futimens(keeper->commands_lock, NULL);
		else if (fstat(keeper->commands_lock, &lock) != 0 || lock.st_nlink == 0 ||
				 labs(time(NULL) - lock.st_mtime) >= keeper->idle_seconds)
			return;
		flock(keeper->commands_lock, LOCK_UN);
	}
}

static bool
is_own_folder(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* The lock is held meanwhile, so that no command starts a server in the folder. */
static void
remove_if_abandoned(const char *folder)
{
	int lock = open(path_join(folder, COMMANDS_LOCK), O_RDWR | O_CLOEXEC);
	struct stat status;

	if (lock < 0)
		return;
	if (flock(lock, LOCK_EX | LOCK_NB) == 0 && fstat(lock, &status) == 0 &&
		time(NULL) - status.st_mtime > ABANDONED_SECONDS && !keeper_exists(folder))
		(void) rmtree(folder, true);
	close(lock);
}

static void
remove_other_versions(void)
{
	const char *pattern = psprintf("^transformer-[0-9].*-pg[0-9]+-%u$", (unsigned) geteuid());
	SimpleStringList names = {0};

	/* A shared folder for temporary files may be one that cannot be listed. */
	if (access("..", R_OK) == 0)
		names = folder_entries("..");
	for (const SimpleStringListCell *name = names.head; name != NULL; name = name->next)
		if (matches(name->val, pattern) && is_own_folder(path_join("..", name->val)))
			remove_if_abandoned(path_join("..", name->val));
}

static Keeper
keeper_create(const char *idle_seconds)
{
	Keeper keeper = {.commands_lock = keeper_open_lock(".", COMMANDS_LOCK),
					 .idle_seconds = strtol(idle_seconds, NULL, 10)};
	int server_folder = open_or_fail(SERVER_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	char *programs = path_resolve(OWN_PROGRAM);
	struct stat program;

	if (stat(programs, &program) != 0)
		fail("could not read \"%s\": %m", programs);
	keeper.build = psprintf("%s %lld\n", programs, (long long) program.st_mtime);
	get_parent_directory(programs);
	keeper.programs = programs;
	keeper.sockets = descriptor_path(server_folder);
	keeper.data = path_join(keeper.sockets, "data");
	if (geteuid() != 0)
		return keeper;
	keeper.user = getpwnam(UNPRIVILEGED_USER);
	if (keeper.user == NULL)
		fail("there is no user \"%s\" to run PostgreSQL as", UNPRIVILEGED_USER);
	if (fchown(server_folder, keeper.user->pw_uid, UNUSED_GROUP) != 0)
		fail("could not give a folder to user \"%s\": %m", UNPRIVILEGED_USER);
	return keeper;
}

int
keeper_main(char **arguments)
{
	Keeper keeper = keeper_create(arguments[0]);
	pid_t server;

	/* Whoever started the command may have had it ignore these. */
	pqsignal(SIGCHLD, SIG_DFL);
	pqsignal(SIGQUIT, SIG_DFL);

	prepare_data(&keeper);
	server = start_server(&keeper);
	remove_other_versions();
	wait_until_idle(&keeper, server);
	if (kill(server, SIGINT) != 0 || !succeeds(server))
		fail("the server did not stop in order");
	file_write_text(SOUND_MARK, keeper.build);
	return EXIT_SUCCESS;
}
