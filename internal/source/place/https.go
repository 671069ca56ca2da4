package place

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"longshore.dev/longshore/internal/fault"
)

// metadataIPv6 is the one cloud metadata address in wide use that is not link-local.
var metadataIPv6 = netip.MustParseAddr("fd00:ec2::254")

// checkHost refuses the addresses at which a cloud hands out the node's credentials. A name passes.
func checkHost(host string) error {
	ip, _ := netip.ParseAddr(host)
	ip = ip.Unmap().WithZone("")
	if ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || ip == metadataIPv6 {
		return fault.New(fault.InvalidSpec, "it leads to the link-local address %s, which a source may not", ip)
	}
	return nil
}

// checkDial sees the address that a name has resolved to, before any packet is sent.
func checkDial(_, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	return cmp.Or(err, checkHost(host))
}

func dialer() *net.Dialer { return &net.Dialer{Timeout: 30 * time.Second, Control: checkDial} }

// Transport returns a transport that trusts the Secret's ca.crt too, and never dials a link-local address.
func (s Secret) Transport() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = dialer().DialContext
	transport.DisableCompression = true // offsets and hashes are of the stored bytes
	if authority := s["ca.crt"]; authority != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(authority)) {
			return nil, fault.New(fault.InvalidSpec, "the Secret's ca.crt holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport, nil
}

// web is the Store of one https URL.
type web struct {
	address *url.URL
	secret  Secret
	client  *http.Client
}

func connectHTTPS(address string, secret Secret) (*Remote, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, fault.New(fault.InvalidSpec, "url is not a valid https address")
	}
	signsIn := secret["token"] != "" || secret["username"] != ""
	if signsIn && !strings.EqualFold(secret["host"], parsed.Host) {
		return nil, fault.New(fault.InvalidSpec,
			"the Secret's credentials go only to the host that its key `host` names, and that is not %s", parsed.Host)
	}
	transport, err := secret.Transport()
	if err != nil {
		return nil, err
	}
	w := &web{address: parsed, secret: secret}
	w.client = &http.Client{Transport: transport, CheckRedirect: w.checkRedirect}
	return &Remote{store: w, root: "https://" + parsed.Host, key: parsed.Path}, nil
}

func (w *web) checkRedirect(next *http.Request, before []*http.Request) error {
	if next.URL.Scheme != "https" || len(before) >= 10 {
		return fault.New(fault.SourceUnreadable, "it redirects away from https, or too many times")
	}
	next.Header.Del("Referer")
	if !strings.EqualFold(next.URL.Host, w.address.Host) {
		next.Header.Del("Authorization")
	}
	// Behind a proxy the dialer never sees the server's address.
	return checkHost(next.URL.Hostname())
}

func (w *web) Stat(ctx context.Context, key string) (Entry, error) {
	head, err := w.ask(ctx, http.MethodHead, 0)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Path: key, Modified: head.Modified, Version: head.Version}, head.Close()
}

func (w *web) Read(ctx context.Context, _ string, offset int64) (*Stream, error) {
	return w.ask(ctx, http.MethodGet, offset)
}

func (w *web) ask(ctx context.Context, method string, offset int64) (*Stream, error) {
	if err := checkHost(w.address.Hostname()); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, w.address.String(), nil)
	if err != nil {
		return nil, err
	}
	if token := w.secret["token"]; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if user := w.secret["username"]; user != "" {
		request.SetBasicAuth(user, w.secret["password"])
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusRequestedRangeNotSatisfiable && offset > 0 {
		response.Body.Close()
		return w.ask(ctx, method, 0)
	}
	stream, err := streamOf(response)
	if err != nil {
		response.Body.Close()
	}
	return stream, err
}

func streamOf(response *http.Response) (*Stream, error) {
	stream := &Stream{ReadCloser: response.Body, Size: response.ContentLength}
	switch response.StatusCode {
	case http.StatusOK:
		totalUnknown, err := checkRange(response.Header)
		if err != nil {
			return nil, err
		}
		endsByClosing := stream.Size < 0 && response.ProtoMajor < 2 && len(response.TransferEncoding) == 0
		stream.Unmarked = totalUnknown || endsByClosing
	case http.StatusPartialContent:
		var last int64
		_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &stream.Offset, &last, &stream.Size)
		if err != nil {
			return nil, partOnly("206 Partial Content")
		}
	default:
		return nil, StatusError(response.StatusCode)
	}
	if err := refusePage(response.Header); err != nil {
		return nil, err
	}
	redirected := response.Request.Response != nil
	if redirected && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return nil, fault.New(fault.SourceUnreadable,
			"it redirects to a web page, perhaps to sign in: give the address of the file itself")
	}
	stream.Modified, _ = http.ParseTime(response.Header.Get("Last-Modified"))
	stream.Version = versionOf(response.Header, stream)
	return stream, nil
}

// versionOf returns nothing unless other content would be sure to have another version. That takes a strong ETag.
// Some servers, such as nginx, make theirs from the time in seconds, so the file must also have settled.
func versionOf(header http.Header, stream *Stream) string {
	tag := header.Get("ETag")
	if tag == "" || strings.HasPrefix(tag, "W/") {
		return ""
	}
	now, _ := http.ParseTime(header.Get("Date"))
	if !stream.Modified.IsZero() && !settled(stream.Modified, now) {
		return ""
	}
	return fmt.Sprintf("%s %d %d", tag, stream.Modified.Unix(), stream.Size)
}

// StatusError describes an HTTP status as a Store's error.
func StatusError(status int) error {
	answer := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return fs.ErrNotExist
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fs.ErrPermission
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500:
		return errors.New(answer)
	}
	return fault.New(fault.SourceUnreadable, "%s", answer)
}

var errOnlyRead = fault.New(fault.InvalidSpec, "an https or sftp address can only be read: use s3://, gs:// or azblob://")

func (w *web) List(context.Context, string, func(Entry)) error { return errOnlyRead }
func (w *web) Write(context.Context, string, io.Reader) error  { return errOnlyRead }

func (w *web) Close() error {
	w.client.CloseIdleConnections()
	return nil
}
