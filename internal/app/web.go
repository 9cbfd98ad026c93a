package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/limpet/limpet/internal/config"
	"github.com/limpet/limpet/internal/network"
	"github.com/limpet/limpet/internal/pdf"
	"github.com/limpet/limpet/tools"
	"github.com/limpet/limpet/tools/browser"
	"github.com/limpet/limpet/tools/desktop"
	"github.com/limpet/limpet/tools/documents"
	"github.com/limpet/limpet/tools/web"
)

// openNetwork sets up the one HTTP client, which outlives a change of config.
func (a *App) openNetwork(earlier *App) error {
	proxy, hosts := network.Proxy(a.Config.Proxy), a.Config.Tools.AllowHosts
	if err := proxy.Check(); err != nil {
		return a.Config.Fault("proxy", err)
	}
	if earlier == nil {
		a.network = network.New(proxy, hosts)
	} else {
		a.network = earlier.network // serve applies the settings once it has accepted them all.
	}
	return nil
}

func (a *App) webOptions() web.Options {
	return web.Options{Network: a.network, Search: web.Search(a.Config.Search), PDF: pdf.Text, SaveProxy: a.saveProxy,
		Proxy: func() network.Proxy { return network.Proxy(a.roster.Load().Proxy) }}
}

func (a *App) webTools() []*tools.Tool {
	t, bounds := a.Config.Tools, a.bounds()
	return slices.Concat(web.New(a.webOptions()), documents.New(bounds), desktop.New(bounds, a.Book.OutputDir), []*tools.Tool{
		browser.New(browser.Options{
			Backend: strings.TrimPrefix(t.BrowserBackend, "rust_"), Path: t.BrowserPath, Bounds: bounds, Network: a.network,
			OutputDir: a.Book.OutputDir, Pilot: a.computer(),
		}),
	})
}

// saveProxy writes only the keys that change, so that one which refers to a
// variable stays a reference.
func (a *App) saveProxy(p network.Proxy) error {
	now := a.roster.Load().Proxy
	list := func(items []string) string {
		encoded, _ := json.Marshal(append([]string{}, items...))
		return string(encoded)
	}
	var settings []config.Setting
	for _, key := range [][3]string{
		{"http_proxy", now.HTTP, p.HTTP}, {"https_proxy", now.HTTPS, p.HTTPS}, {"all_proxy", now.All, p.All},
		{"no_proxy", list(now.NoProxy), list(p.NoProxy)}, {"services", list(now.Services), list(p.Services)},
	} {
		if key[1] == key[2] {
			continue
		} else if strings.Contains(key[2], "${") {
			return fmt.Errorf("%s can't refer to a variable, since that could send a secret to the proxy", key[0])
		}
		settings = append(settings, config.Setting{Key: "proxy." + key[0], Value: key[2]})
	}
	if len(settings) > 0 {
		if err := errors.Join(config.Set(a.Config.Home, settings...), a.reloadModels()); err != nil {
			return err
		}
	}
	a.network.Set(p, a.Config.Tools.AllowHosts)
	return nil
}

func (a *App) fetch(ctx context.Context, url string) (tools.Part, func(context.Context) (string, error), error) {
	return web.Fetcher(a.webOptions())(ctx, url)
}
