package browser

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"

	"github.com/limpet/limpet/internal/text"
)

// The size of a page's window, in CSS pixels and in a screenshot's.
const pageWidth, pageHeight = 1280, 800

// A watch follows what a page does by itself.
type watch struct {
	owner *chromium
	// cookies is the browser context, which holds the proxy setting too.
	cookies proto.BrowserBrowserContextID
	stop    func()

	mu      sync.Mutex
	loading bool
	crashed bool
	status  int                  // of the latest document
	popup   proto.TargetTargetID // a window that the page opened
	notes   []string
}

// tab returns the session's page, bound to ctx. It starts Chromium if need be,
// and gives a blank page after a crash.
func (s *session) tab(ctx context.Context) (*rod.Page, error) {
	if s.page != nil && !s.alive() {
		s.dropTab()
	}
	if s.page == nil {
		c, err := s.pool.acquire(ctx)
		if err != nil {
			return nil, err
		}
		s.watch = &watch{owner: c, stop: func() {}}
		if err := s.newTab(ctx); err != nil {
			s.dropTab()
			return nil, fmt.Errorf("can't open a browser page: %w", err)
		}
	}
	return s.page.Context(ctx), nil
}

func (s *session) alive() bool {
	var crashed bool
	s.watch.with(func() { crashed = s.watch.crashed })
	return !crashed && s.watch.owner.answers()
}

func (s *session) newTab(ctx context.Context) error {
	b := s.watch.owner.Context(ctx)
	made, err := proto.TargetCreateBrowserContext{ProxyServer: "http://" + s.gateway, ProxyBypassList: "<-loopback>"}.Call(b)
	if err != nil {
		return err
	}
	id := made.BrowserContextID
	s.watch.cookies = id
	if err := (proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorDeny, BrowserContextID: id}).Call(b); err != nil {
		return err
	}
	target, err := proto.TargetCreateTarget{URL: "about:blank", BrowserContextID: id}.Call(b)
	if err != nil {
		return err
	}
	return s.attach(ctx, target.TargetID)
}

// attach makes a window the session's page.
func (s *session) attach(ctx context.Context, id proto.TargetTargetID) error {
	w := s.watch
	page, err := w.owner.PageFromTarget(id)
	if err != nil {
		return err
	}
	w.stop()
	life, stop := context.WithCancel(page.GetContext())
	s.page, w.stop = page, stop
	s.follow(life, page)
	return page.Context(ctx).SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: pageWidth, Height: pageHeight, DeviceScaleFactor: 1})
}

func (s *session) follow(life context.Context, page *rod.Page) {
	w, page := s.watch, page.Context(life)
	loading := func(frame proto.PageFrameID, is bool) {
		if frame == page.FrameID {
			w.with(func() { w.loading = is })
		}
	}
	go page.EachEvent(
		func(e *proto.PageFrameRequestedNavigation) {
			if e.Disposition == proto.PageClientNavigationDispositionCurrentTab {
				loading(e.FrameID, true)
			}
		},
		func(e *proto.PageFrameStartedLoading) { loading(e.FrameID, true) },
		func(e *proto.PageFrameStoppedLoading) { loading(e.FrameID, false) },
		func(e *proto.PageJavascriptDialogOpening) {
			w.note(fmt.Sprintf("Accepted a dialog (%s): %s", e.Type, text.Line(e.Message, 200)))
			_ = proto.PageHandleJavaScriptDialog{Accept: true, PromptText: e.DefaultPrompt}.Call(page) // it may have gone
		},
		func(e *proto.NetworkResponseReceived) {
			if e.Type == proto.NetworkResourceTypeDocument && e.FrameID == page.FrameID {
				w.with(func() { w.status = e.Response.Status })
			}
		},
	)()
	go w.owner.Context(life).EachEvent(
		func(e *proto.TargetTargetInfoChanged) {
			if e.TargetInfo.TargetID == page.TargetID {
				s.setAddress(e.TargetInfo.URL)
			}
		},
		func(e *proto.TargetTargetCreated) {
			if e.TargetInfo.OpenerID == page.TargetID && e.TargetInfo.Type == proto.TargetTargetInfoTypePage {
				w.with(func() { w.popup = e.TargetInfo.TargetID })
			}
		},
		func(e *proto.TargetTargetCrashed) {
			w.with(func() { w.crashed = w.crashed || e.TargetID == page.TargetID })
		},
	)()
}

func (w *watch) with(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *watch) note(note string) {
	w.with(func() {
		if len(w.notes) < 5 {
			w.notes = append(w.notes, note)
		}
	})
}

// settle waits for any navigation that an action has caused, and moves to a
// window that it opened. A page that never ends loading is used as it is.
func (s *session) settle(ctx context.Context) error {
	w := s.watch
	wait, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for quiet := 0; quiet < 3; {
		// The round trip lets the page run its handlers. It fails when the document is replaced.
		state, err := proto.RuntimeEvaluate{Expression: "document.readyState"}.Call(s.page.Context(wait))
		if pause(wait, 25*time.Millisecond) != nil {
			w.note("The page is still loading.")
			w.with(func() { w.loading = false })
			return ctx.Err()
		}
		var popup proto.TargetTargetID
		quiet++
		w.with(func() {
			if w.loading || (err == nil && state.Result.Value.Str() != "complete") {
				quiet = 0
			}
			popup, w.popup = w.popup, ""
		})
		if popup != "" && s.attach(ctx, popup) == nil {
			w.with(func() { w.loading = false })
			quiet = 0
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dropTab closes the page and forgets its cookies.
func (s *session) dropTab() {
	w := s.watch
	if w == nil {
		return
	}
	w.stop()
	b := w.owner.Timeout(5 * time.Second)
	_ = proto.TargetDisposeBrowserContext{BrowserContextID: w.cookies}.Call(b) // the browser may have gone
	b.CancelTimeout()
	s.pool.release(w.owner)
	s.page, s.watch = nil, nil
	s.setAddress("")
}
