package localpg_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"k8s.io/apimachinery/pkg/util/wait"

	"longshore.dev/longshore/internal/postgres/localpg"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

// TestMain doubles as the process that TestServerEndsWithItsParent kills.
func TestMain(m *testing.M) {
	if os.Getenv("LOCALPG_PARENT") == "" {
		os.Exit(m.Run())
	}
	server, err := localpg.Start(context.Background(), localpg.Options{Listen: "127.0.0.1"})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.URL("postgres"))
	_, _ = io.ReadAll(os.Stdin)
}

func connect(t *testing.T, url string) error {
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		return err
	}
	return conn.Close(t.Context())
}

func TestDefaultServerHasNoPortAndIgnoresTheUsersVariables(t *testing.T) {
	t.Setenv("PGDATESTYLE", "German")
	t.Setenv("PGCLIENTENCODING", "LATIN1")
	db := pgtest.NewOn(t, pgtest.Start(t, localpg.Options{Settings: map[string]string{"work_mem": "7MB"}}))
	got := db.Text(`select current_setting('listen_addresses'), current_setting('work_mem'), date '2025-01-31', length('é')`)
	if want := "|7MB|2025-01-31|1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	dataDir := db.Text(`show data_directory`)
	if err := db.Server.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dataDir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the data outlived Stop: %v", err)
	}
}

func TestPasswordCrashAndStandby(t *testing.T) {
	primary := pgtest.Start(t, localpg.Options{Listen: "127.0.0.1", Password: "p@ss w/rd"})
	db := pgtest.NewOn(t, primary, `create table t as select 7 as n`)
	if err := connect(t, db.URLAs(localpg.Superuser)); err == nil {
		t.Error("connected with no password")
	}

	if err := primary.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := db.Try(`select`); err == nil {
		t.Error("a session survived the crash")
	}
	if got := db.Text(`table t`); got != "7" {
		t.Errorf("after recovery the table holds %q", got)
	}

	standby := pgtest.Start(t, localpg.Options{StandbyOf: primary})
	if err := connect(t, standby.URL(db.Name)+"&target_session_attrs=standby"); err != nil {
		t.Error(err)
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	_, err := localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), `"no_such_setting"`) {
		t.Errorf("got %v", err)
	}
}

func TestServerEndsWithItsParent(t *testing.T) {
	private := t.TempDir() // Closed to other users, so that root takes the user namespace.
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), "LOCALPG_PARENT=1", "TMPDIR="+private)
	parent.Stderr = os.Stderr
	_, inErr := parent.StdinPipe()
	stdout, outErr := parent.StdoutPipe()
	if err := errors.Join(inErr, outErr, os.Chmod(private, 0o700), parent.Start()); err != nil {
		t.Fatal(err)
	}
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	url = strings.TrimSpace(url)
	if err := errors.Join(connect(t, url), parent.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()

	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		left, err := os.ReadDir(private)
		return len(left) == 0 && connect(t, url) != nil, err
	})
	if err != nil {
		t.Errorf("the server or its files outlived their parent: %v", err)
	}
}
