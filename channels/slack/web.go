package slack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	api "github.com/slack-go/slack"

	"github.com/limpet/limpet/channels"
)

const (
	callTimeout = 30 * time.Second
	fileTimeout = 5 * time.Minute
	// shortWait is how long a call that someone waits for sits out a rate limit.
	shortWait = 5 * time.Second
)

// guard keeps the token to Slack's hosts. As a transport, it sees every redirect.
type guard struct {
	next   http.RoundTripper
	apiURL string
}

func trusted(u *url.URL, apiURL string) bool {
	if own, err := url.Parse(apiURL); err == nil && u.Scheme == own.Scheme && u.Host == own.Host {
		return true
	}
	return u.Scheme == "https" && strings.HasSuffix("."+strings.ToLower(u.Host), ".slack.com")
}

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	if !trusted(r.URL, g.apiURL) {
		// A form can hold the token too.
		if r.Body != nil && r.Body != http.NoBody {
			r.Body.Close()
			return nil, fmt.Errorf("%s is not one of Slack's hosts", r.URL.Host)
		}
		r = r.Clone(r.Context())
		r.Header.Del("Authorization")
	}
	return g.next.RoundTrip(r)
}

// pace is what all conversations share of Slack's rate limits.
type pace struct {
	mu sync.Mutex
	// barred says until when Slack has refused a kind of call.
	barred map[string]time.Time
	held   map[string]chan struct{}
	// spent is when the allowance for drafts will be whole again.
	spent time.Time
}

// bar refuses a kind of call for at least d, and returns how long is left.
func (p *pace) bar(limit string, d time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := time.Until(p.barred[limit])
	if d > 0 && d > left {
		if p.barred == nil {
			p.barred = map[string]time.Time{}
		}
		p.barred[limit] = time.Now().Add(d)
	}
	return max(left, d)
}

// hold waits until nobody else holds the name.
func (p *pace) hold(name string) (release func()) {
	for {
		p.mu.Lock()
		other := p.held[name]
		if other == nil {
			break
		}
		p.mu.Unlock()
		<-other
	}
	defer p.mu.Unlock()
	if p.held == nil {
		p.held = map[string]chan struct{}{}
	}
	mine := make(chan struct{})
	p.held[name] = mine
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.held, name)
		close(mine)
	}
}

// spare takes one call from the allowance for drafts: 30 a minute, of the 50
// edits that Slack allows. A draft never competes with a reply for its limit.
func (p *pace) spare(limit string) bool {
	const every, burst = 2 * time.Second, 5
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	owed := max(p.spent.Sub(now), 0)
	if owed > (burst-1)*every || p.held[limit] != nil || now.Before(p.barred[limit]) {
		return false
	}
	p.spent = now.Add(owed + every)
	return true
}

// call makes one Web API call, sitting out its rate limit for at most patience.
func call[T any](ctx context.Context, s *Slack, limit string, patience time.Duration, do func(context.Context) (T, error)) (result T, err error) {
	for {
		if wait := s.pace.bar(limit, 0); wait > 0 {
			if patience -= wait; patience < 0 || !pause(ctx, wait) {
				return result, &api.RateLimitedError{RetryAfter: wait}
			}
		}
		once, cancel := context.WithTimeout(ctx, callTimeout)
		result, err = do(once)
		cancel()
		wait := retryAfter(err)
		if wait == 0 {
			return result, err
		}
		s.pace.bar(limit, wait)
	}
}

// retryAfter is zero unless err is a rate limit.
func retryAfter(err error) time.Duration {
	if limited, ok := errors.AsType[*api.RateLimitedError](err); ok {
		return max(limited.RetryAfter, 100*time.Millisecond)
	}
	if status, _ := errors.AsType[api.StatusCodeError](err); status.Code == http.StatusTooManyRequests || code(err) == "ratelimited" || code(err) == "rate_limited" {
		return time.Second
	}
	return 0
}

// code is Slack's name for an error, if Slack answered.
func code(err error) string {
	answer, _ := errors.AsType[api.SlackErrorResponse](err)
	return answer.Err
}

// refused reports whether Slack said no, and would again.
func refused(err error) bool {
	switch code(err) {
	case "", "ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org":
		return false
	}
	return true
}

func badToken(err error) bool {
	switch code(err) {
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type", "user_removed_from_team", "team_disabled":
		return true
	}
	return false
}

// failure says what a failed call means for a delivery.
func failure(err error) *channels.DeliveryError {
	if known, ok := errors.AsType[*channels.DeliveryError](err); ok {
		return known
	}
	dial, _ := errors.AsType[*net.OpError](err)
	unsent := refused(err) || retryAfter(err) > 0 || dial != nil && dial.Op == "dial"
	// A message waits for a token to be put right.
	f := &channels.DeliveryError{Err: err, RetryAfter: retryAfter(err), Permanent: refused(err) && !badToken(err), Doubt: !unsent}
	switch code(err) {
	case "not_in_channel", "channel_not_found":
		f.Err = fmt.Errorf("the bot isn't in that channel; /invite it there (%w)", err)
	case "is_archived":
		f.Err = fmt.Errorf("the channel is archived (%w)", err)
	case "missing_scope":
		f.Err = fmt.Errorf("the Slack app lacks a scope; `limpet doctor` names it (%w)", err)
	}
	return f
}

func permanent(format string, args ...any) error {
	return &channels.DeliveryError{Err: fmt.Errorf(format, args...), Permanent: true}
}

// history reads up to 1,000 of the messages after a ts. A thread's first
// message may come too, however old.
func (s *Slack) history(ctx context.Context, at address, after string, patience time.Duration, each func(api.Message)) error {
	const pages, size = 10, 100
	limit, cursor := "conversations.history", ""
	if at.Thread != "" {
		limit = "conversations.replies"
	}
	for range pages {
		page, err := call(ctx, s, limit, patience, func(ctx context.Context) ([]api.Message, error) {
			if at.Thread != "" {
				page, _, next, err := s.api.GetConversationRepliesContext(ctx, &api.GetConversationRepliesParameters{
					ChannelID: at.Channel, Timestamp: at.Thread, Oldest: after, Cursor: cursor, Limit: size})
				if err == nil {
					cursor = next
				}
				return page, err
			}
			page, err := s.api.GetConversationHistoryContext(ctx, &api.GetConversationHistoryParameters{
				ChannelID: at.Channel, Oldest: after, Cursor: cursor, Limit: size})
			if err != nil {
				return nil, err
			}
			cursor = page.ResponseMetaData.NextCursor
			return page.Messages, nil
		})
		for _, m := range page {
			each(m)
		}
		if err != nil || cursor == "" {
			return err
		}
	}
	return nil
}
