// Package webhook posts what needs a person to an address of the admin's. It works beside the reconciler,
// which a receiver that is slow or down never holds up.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"longshore.dev/longshore/api/v1alpha1"
)

// Event is why a post is made.
type Event string

// The values of Event.
const (
	Failed           Event = "Failed"
	Stalled          Event = "Stalled"
	RowsLeftOut      Event = "RowsLeftOut"
	AwaitingApproval Event = "AwaitingApproval"
)

var headlines = map[Event]string{
	Failed: "has failed", Stalled: "cannot start", RowsLeftOut: "has left rows out", AwaitingApproval: "needs an approval",
}

// Post is the body of one request.
type Post struct {
	// ID is the same for each try at one post.
	ID        string         `json:"id"`
	Event     Event          `json:"event"`
	Time      time.Time      `json:"time"`
	Kind      string         `json:"kind"`
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Run       int64          `json:"run,omitempty"`
	Trial     bool           `json:"trial,omitempty"`
	Step      string         `json:"step,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	Message   string         `json:"message"`
	Rows      *v1alpha1.Rows `json:"rows,omitempty"`
	// Text is all of it in one line, under the key that chat services show.
	Text string `json:"text"`
}

// chatSafe keeps a manifest's words from becoming a mention or a link in a chat.
var chatSafe = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(")

const (
	// mostWaiting bounds the memory that a receiver which is down can take.
	mostWaiting = 1000
	postsAtOnce = 4

	requestTimeout = 10 * time.Second
	firstPause     = time.Second
	longestPause   = 5 * time.Minute
	giveUpAfter    = 6 * time.Hour
)

// Sender delivers posts while it is started.
type Sender struct {
	url     string
	client  *http.Client
	waiting chan Post
}

// NewSender returns a sender to the address. With none, it drops every post.
func NewSender(address string) *Sender {
	return &Sender{url: address, waiting: make(chan Post, mostWaiting), client: &http.Client{
		Timeout: requestTimeout,
		// Following a redirect would turn the post into a GET, whose success means nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Send queues a post, and returns at once.
func (s *Sender) Send(post Post) {
	if s.url == "" {
		return
	}
	post.ID = rand.Text()
	post.Text = chatSafe.Replace(fmt.Sprintf(
		"%s %s/%s %s: %s", post.Kind, post.Namespace, post.Name, headlines[post.Event], post.Message))
	select {
	case s.waiting <- post:
	default:
		log.Log.Error(errors.New("too many posts are waiting"), "A post to the webhook was dropped", "text", post.Text)
	}
}

// Start delivers posts until the context ends.
func (s *Sender) Start(ctx context.Context) error {
	var senders sync.WaitGroup
	for range postsAtOnce {
		senders.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case post := <-s.waiting:
					if err := s.deliver(ctx, post); err != nil {
						log.FromContext(ctx).Error(err, "A post to the webhook was dropped", "text", post.Text)
					}
				}
			}
		})
	}
	senders.Wait()
	return nil
}

func (s *Sender) deliver(ctx context.Context, post Post) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		mayPass, err := s.try(ctx, post)
		if err == nil || !mayPass || time.Since(post.Time) > giveUpAfter {
			return err
		}
		log.FromContext(ctx).Info("A post to the webhook will be tried again", "cause", err.Error(), "after", pause.String())
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// try makes one request. Its error leaves out the address, which is often a credential.
func (s *Sender) try(ctx context.Context, post Post) (mayPass bool, err error) {
	body, err := json.Marshal(post)
	if err != nil {
		return false, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("the webhook's address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return true, failure.Err
	} else if err != nil {
		return true, err
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code < http.StatusMultipleChoices {
		return false, nil
	}
	mayPass = code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	return mayPass, fmt.Errorf("the webhook answered %s", response.Status)
}
