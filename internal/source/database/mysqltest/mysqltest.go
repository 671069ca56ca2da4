// Package mysqltest runs a private MySQL or MariaDB on the loopback address, for tests and the benchmark.
package mysqltest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Engine is a server's program.
type Engine string

// The values of Engine.
const (
	MySQL   Engine = "mysqld"
	MariaDB Engine = "mariadbd"
)

// Server is a running server. Its user root has no password. MariaDB checks no rights at all.
type Server struct {
	// Address is its host and port, and Data the folder in which MySQL puts its ca.pem.
	Address, Data string

	dir      string
	process  *exec.Cmd
	lifeline io.Closer
	exited   chan struct{}
}

// Start returns a server that accepts connections. The options are added to its command line.
func Start(ctx context.Context, engine Engine, options ...string) (_ *Server, err error) {
	program, err := exec.LookPath(string(engine))
	if err != nil {
		return nil, fmt.Errorf("%w: `make tools` installs it", err)
	}
	s := &Server{exited: make(chan struct{})}
	s.dir, err = os.MkdirTemp("", "longshore-mysql-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			err = fmt.Errorf("starting %s: %w\n%s", engine, err, log)
			s.Stop()
		}
	}()
	s.Data = filepath.Join(s.dir, "data")
	if err := os.Mkdir(s.Data, 0o700); err != nil {
		return nil, err
	}
	args := []string{
		"--no-defaults", "--datadir=" + s.Data, "--tmpdir=" + s.dir, "--log-error=" + filepath.Join(s.dir, "log"), "--skip-log-bin",
		"--performance-schema=off", "--innodb-doublewrite=0", "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	if engine == MariaDB {
		args = append(args, "--skip-grant-tables")
	} else {
		if err := exec.CommandContext(ctx, program, append(args, "--initialize-insecure")...).Run(); err != nil {
			return nil, err
		}
		args = append(args, "--loose-mysqlx=off")
	}
	if err := s.launch(ctx, program, append(args, options...)); err != nil {
		return nil, err
	}
	return s, s.await(ctx)
}

func (s *Server) launch(ctx context.Context, program string, args []string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Address = listener.Addr().String()
	listener.Close()
	host, port, _ := net.SplitHostPort(s.Address)
	args = append(args, "--bind-address="+host, "--port="+port, "--socket="+filepath.Join(s.dir, "socket"))

	// The shell ends the server when its input closes, which it does however this process ends.
	const watch = `exec 3<&0; "$@" & server=$!; (read -r _ <&3; kill -KILL $server) & wait $server`
	s.process = exec.Command("/bin/sh", append([]string{"-c", watch, "sh", program}, args...)...) //nolint:noctx // Stop ends it.
	s.lifeline, err = s.process.StdinPipe()
	if err != nil {
		return err
	}
	if err := s.process.Start(); err != nil {
		s.lifeline = nil
		return err
	}
	go func() {
		_ = s.process.Wait()
		close(s.exited)
	}()
	return nil
}

func (s *Server) await(ctx context.Context) error {
	for s.Exec(ctx, "", "SELECT 1") != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.exited:
			return errors.New("the server exited")
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

// URL connects to a database as root.
func (s *Server) URL(database string) string { return "mysql://root@" + s.Address + "/" + database }

// Exec runs statements in a session of their own, in UTC, with a sql_mode that lets bad values in.
func (s *Server) Exec(ctx context.Context, database, statements string) error {
	config := mysql.NewConfig()
	config.User = "root"
	config.Addr = s.Address
	config.DBName = database
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	config.Params = map[string]string{"sql_mode": "'ALLOW_INVALID_DATES'", "time_zone": "'+00:00'"}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	_, err = db.ExecContext(ctx, statements)
	return err
}

// Stop ends the server, and removes its data.
func (s *Server) Stop() {
	if s.lifeline != nil {
		s.lifeline.Close()
		<-s.exited
	}
	os.RemoveAll(s.dir)
}
