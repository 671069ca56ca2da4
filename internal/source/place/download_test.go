package place

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"longshore.dev/longshore/internal/fault"
)

// secretDir writes a Secret as the kubelet mounts it.
func secretDir(t *testing.T, secret Secret) string {
	t.Helper()
	dir := t.TempDir()
	for key, value := range secret {
		if err := os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// serveHTTPS starts a server on loopback, and connects to a file on it.
func serveHTTPS(t *testing.T, handler http.HandlerFunc) *Remote {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	remote, err := Connect(t.Context(), server.URL+"/a.csv", secretDir(t, Secret{"ca.crt": string(authority)}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remote.Close)
	return remote
}

// contentOf downloads all of a remote's files, one after the other.
func contentOf(t *testing.T, remote *Remote) (string, error) {
	t.Helper()
	entries, err := remote.List(t.Context())
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, entry := range entries {
		out, err := os.CreateTemp(t.TempDir(), "")
		if err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		if err := remote.Download(t.Context(), &entry, out); err != nil {
			return "", err
		}
		if _, err := io.Copy(&all, out); err != nil {
			t.Fatal(err)
		}
	}
	return all.String(), nil
}

func TestPartOfTheDataIsRefused(t *testing.T) {
	const content = "id\n1\n2\n"
	for _, c := range []struct {
		status  int
		header  string
		refusal string
	}{
		{200, `Link: <https://api.example/items?cursor=hush>; rel="next"`, `rel="next"`},
		{200, `Link: </items?page=1>; rel=first, </items?ids=1,2>; title="more"; REL=Next`, `rel="next"`},
		{200, "Link: </schema>; rel=describedby\nLink: </items?page=2>; rel=\"next last\"", `rel="next"`},
		{200, `Link: </items?page=8>; rel="prev"`, `rel="prev"`},
		{200, `Link: </a;rel=next>; rel="canonical", </items>; rel="first last"`, ""},
		{200, "Content-Range: items 0-1/319", "Content-Range: 0-1/319"},
		{200, "Content-Range: bytes 0-6/700", "Content-Range: 0-6/700"},
		{200, "Content-Range: 100-101/102", "Content-Range: 100-101/102"},
		{200, "Content-Range: 0-1/*", "expect.rows"},
		{200, "Content-Range: 0-1/2", ""},
		{206, "Content-Range: items 0-1/319", "206 Partial Content"},
		{200, "X-Next-Page: 2", "X-Next-Page"},
		{200, "Sforce-Locator: hush", "Sforce-Locator"},
		{200, "X-WP-TotalPages: 3", "X-WP-TotalPages"},
		{200, "X-Next-Page: \nX-Total-Pages: 1\nSforce-Locator: null", ""},
	} {
		remote := serveHTTPS(t, func(w http.ResponseWriter, _ *http.Request) {
			for line := range strings.SplitSeq(c.header, "\n") {
				name, value, _ := strings.Cut(line, ": ")
				w.Header().Add(name, value)
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, content)
		})
		got, err := contentOf(t, remote)
		switch {
		case c.refusal == "":
			if err != nil || got != content {
				t.Errorf("%s: got %q, %v", c.header, got, err)
			}
		case err == nil || !strings.Contains(err.Error(), c.refusal):
			t.Errorf("%s: got %q, %v; want a refusal with %s", c.header, got, err, c.refusal)
		case fault.Of(err).Passing || strings.Contains(err.Error(), "hush"):
			t.Errorf("%s: the refusal must be final and hold no token: %+v", c.header, fault.Of(err))
		}
	}
}

func TestReplacedFileIsNeverSpliced(t *testing.T) {
	const before, after = "id\n1\n2\n", "id\n3\n4\n"
	now := time.Now()
	for name, c := range map[string]struct {
		tag      string
		modified time.Time
	}{
		"within the second":              {"", now},
		"keeping its old time":           {"", now.Add(-time.Hour)},
		"under a weak ETag":              {`W/"1"`, now.Add(-time.Hour)},
		"under an ETag of time and size": {fmt.Sprintf(`"%x-7"`, now.Unix()), now},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			remote := serveHTTPS(t, func(w http.ResponseWriter, r *http.Request) {
				if c.tag != "" {
					w.Header().Set("ETag", c.tag)
				}
				if requests.Add(1) > 1 {
					http.ServeContent(w, r, "", c.modified, strings.NewReader(after))
					return
				}
				w.Header().Set("Last-Modified", c.modified.UTC().Format(http.TimeFormat))
				w.Header().Set("Content-Length", fmt.Sprint(len(before)))
				fmt.Fprint(w, before[:len("id\n1\n")])
				w.(http.Flusher).Flush()
				panic(http.ErrAbortHandler)
			})
			if got, err := contentOf(t, remote); err != nil || got != after {
				t.Errorf("got %q, %v; want %q", got, err, after)
			}
		})
	}
}
