package place

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"longshore.dev/longshore/internal/fault"
)

// login is how to know an SSH server, and how to sign in to it. Credentials go only to a host whose key came with them.
type login struct {
	address string
	config  ssh.ClientConfig
}

func newLogin(address, user, credentialsDir string, secret Secret) (*login, error) {
	knownHosts := filepath.Join(credentialsDir, "known_hosts")
	if secret == nil {
		var err error
		knownHosts, secret, err = sshEnvironment()
		if err != nil {
			return nil, err
		}
	}
	l := &login{address: address}
	l.config.User = cmp.Or(secret["username"], user)
	if l.config.User == "" || user != "" && user != l.config.User {
		return nil, fault.New(fault.InvalidSpec, "name one user, either in the url or as the Secret's username")
	}
	if err := l.pin(knownHosts); err != nil {
		return nil, err
	}
	return l, l.addCredentials(secret)
}

// sshEnvironment is the command line's stand-in for a Secret.
func sshEnvironment() (knownHosts string, secret Secret, err error) {
	home, _ := os.UserHomeDir()
	knownHosts = cmp.Or(os.Getenv("SFTP_KNOWN_HOSTS"), filepath.Join(home, ".ssh", "known_hosts"))
	secret = Secret{"password": os.Getenv("SFTP_PASSWORD"), "passphrase": os.Getenv("SFTP_PASSPHRASE")}
	keyFile := os.Getenv("SFTP_PRIVATE_KEY")
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		usual := filepath.Join(home, ".ssh", name)
		if _, err := os.Stat(usual); err == nil && keyFile == "" && secret["password"] == "" {
			keyFile = usual
		}
	}
	if keyFile == "" {
		return knownHosts, secret, nil
	}
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return "", nil, fault.New(fault.InvalidSpec, "the private key cannot be read: %v", err)
	}
	secret["ssh-privatekey"] = string(key)
	return knownHosts, secret, nil
}

// pin accepts only the host's keys in a known_hosts file, and asks the server for a key of their types.
func (l *login) pin(knownHosts string) error {
	notPinned := fault.New(fault.InvalidSpec,
		"its host key is not pinned: put the server's line from ssh-keyscan in the Secret's known_hosts, "+
			"or in ~/.ssh/known_hosts for the command line")
	check, err := knownhosts.New(knownHosts)
	if errors.Is(err, fs.ErrNotExist) {
		return notPinned
	}
	if err != nil {
		return fault.New(fault.InvalidSpec, "known_hosts cannot be read: %v", err)
	}
	// The library lists a host's keys only in its error about another one.
	another, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	pinned, _ := errors.AsType[*knownhosts.KeyError](check(l.address, &net.TCPAddr{}, another))
	if pinned == nil || len(pinned.Want) == 0 {
		return notPinned
	}
	for _, known := range pinned.Want {
		if known.Key.Type() == ssh.KeyAlgoRSA {
			l.config.HostKeyAlgorithms = append(l.config.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		l.config.HostKeyAlgorithms = append(l.config.HostKeyAlgorithms, known.Key.Type())
	}
	l.config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		if check(host, remote, key) != nil {
			return fault.New(fault.SourceUnreadable,
				"the server's host key, %s, is not the one in known_hosts: ask its owner whether it was changed",
				ssh.FingerprintSHA256(key))
		}
		return nil
	}
	return nil
}

func (l *login) addCredentials(secret Secret) error {
	if key := secret["ssh-privatekey"]; key != "" {
		signer, err := ssh.ParsePrivateKey([]byte(key))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && secret["passphrase"] != "" {
			signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(key), []byte(secret["passphrase"]))
		}
		if err != nil {
			return fault.New(fault.InvalidSpec,
				"the private key cannot be used: give one in OpenSSH's or PEM form, with its passphrase if it has one")
		}
		l.config.Auth = append(l.config.Auth, ssh.PublicKeys(signer))
	}
	if password := secret["password"]; password != "" {
		// Many servers ask for the password as a question.
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		l.config.Auth = append(l.config.Auth, ssh.Password(password), ssh.KeyboardInteractive(answer))
	}
	if len(l.config.Auth) == 0 {
		return fault.New(fault.InvalidSpec,
			"give the Secret ssh-privatekey or password, or the command line SFTP_PRIVATE_KEY or SFTP_PASSWORD")
	}
	return nil
}

// signIn makes a refusal final: trying a wrong password again could lock the account.
func (l *login) signIn(conn net.Conn) (*ssh.Client, error) {
	signedIn, channels, requests, err := ssh.NewClientConn(conn, l.address, &l.config)
	if err == nil {
		return ssh.NewClient(signedIn, channels, requests), nil
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, fault.New(fault.SourceUnreadable, "%v", mismatch)
	}
	if strings.Contains(err.Error(), "unable to authenticate") { // The library has no type for it.
		return nil, fs.ErrPermission
	}
	return nil, err
}
