package webhook

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAPostIsTriedAgainUnderOneIDAndStaysText(t *testing.T) {
	got := make(chan Post, 2)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var post Post
		_ = json.NewDecoder(r.Body).Decode(&post)
		got <- post
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer receiver.Close()
	sender := NewSender(receiver.URL)
	go func() { _ = sender.Start(t.Context()) }()

	const message = "no file matches <!channel> @all [a](b)"
	sender.Send(Post{Event: Failed, Time: time.Now(), Kind: "ImportBatch", Namespace: "erp", Name: "items", Message: message})
	first, second := <-got, <-got
	if first.ID == "" || second.ID != first.ID || second.Message != message {
		t.Errorf("got %+v, then %+v", first, second)
	}
	if want := "ImportBatch erp/items has failed: no file matches &lt;!channel&gt; @\u200ball [a]\u200b(b)"; first.Text != want {
		t.Errorf("the text is %q, want %q", first.Text, want)
	}
}

func TestOnlyFaultsThatMayPassAreTriedAgain(t *testing.T) {
	for code, want := range map[int]bool{302: false, 404: false, 429: true, 500: true} {
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		}))
		if mayPass, err := NewSender(receiver.URL).try(t.Context(), Post{}); err == nil || mayPass != want {
			t.Errorf("%d: got %t, %v", code, mayPass, err)
		}
		receiver.Close()
	}
}

func TestAnErrorDoesNotShowTheAddress(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer receiver.Close()
	mayPass, err := NewSender(receiver.URL+"/hooks/private").try(t.Context(), Post{})
	if !mayPass || err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("got %t, %v", mayPass, err)
	}
}

func TestSendNeverWaits(t *testing.T) {
	unstarted := NewSender("https://hooks.invalid")
	for range mostWaiting + 1 {
		unstarted.Send(Post{})
	}
	if len(unstarted.waiting) != mostWaiting {
		t.Errorf("%d posts are waiting", len(unstarted.waiting))
	}
}
