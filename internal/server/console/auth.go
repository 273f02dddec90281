package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	sessionCookie = "couplet_session"
	sessionLife   = 12 * time.Hour
	maxName       = 100
)

// sign proves knowledge of a token without giving it away. A session is such a proof, so any process with the token accepts it.
func sign(token, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// tokenOwner returns the owner of the token that signed text. It compares every token in constant time.
func (c *console) tokenOwner(text, signature string) (name string, found bool) {
	for token, owner := range c.Settings.Tokens {
		if hmac.Equal([]byte(sign(token, text)), []byte(signature)) {
			name, found = owner, true
		}
	}
	return name, found
}

// identify returns the name that the history records for a token's user. For a shared token it is the name they state, unverified.
func (c *console) identify(token, stated string) (string, bool) {
	name, found := c.tokenOwner("", sign(token, ""))
	stated = strings.ToValidUTF8(strings.TrimSpace(stated[:min(len(stated), maxName)]), "")
	return cmp.Or(name, cmp.Or(stated, "someone")+" (shared token)"), found && token != ""
}

// requireToken admits a request with a token in its Authorization header.
func (c *console) requireToken(handle func(http.ResponseWriter, request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if by, ok := c.identify(token, r.Header.Get("From")); ok && strings.EqualFold(scheme, "Bearer") {
			handle(w, request{r, by})
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		c.fail(w, request{Request: r}, httpError{http.StatusUnauthorized, "give the console's token, as Authorization: Bearer TOKEN"})
	}
}

// requireSession admits a request with a session, and sends any other to sign in.
func (c *console) requireSession(handle func(http.ResponseWriter, request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if by, ok := c.session(r); ok {
			handle(w, request{r, by})
		} else if r.Method == http.MethodGet {
			http.Redirect(w, r, "/signin?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
		} else {
			http.Redirect(w, r, "/signin", http.StatusSeeOther)
		}
	}
}

// A session is SIGNATURE:EXPIRY:NAME.
func (c *console) session(r *http.Request) (by string, ok bool) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return "", false
	}
	signature, claim, _ := strings.Cut(cookie.Value, ":")
	expiry, name, _ := strings.Cut(claim, ":")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	by, _ = url.QueryUnescape(name)
	owner, ok := c.tokenOwner(claim, signature)
	// A personal token's owner overrides the name in the cookie, since they could sign any name.
	return cmp.Or(owner, strings.TrimSuffix(by, " (shared token)")+" (shared token)"), ok && time.Now().Unix() < seconds
}

type signInForm struct {
	Next, Name    string
	Shared, Wrong bool
}

func (c *console) signInPage(w http.ResponseWriter, r *http.Request) {
	form, status := signInForm{Next: r.FormValue("next"), Name: r.PostFormValue("name"), Wrong: r.Method == http.MethodPost}, http.StatusOK
	for _, owner := range c.Settings.Tokens {
		form.Shared = owner == ""
	}
	if form.Wrong {
		status = http.StatusUnauthorized
	}
	c.render(w, request{Request: r}, status, "signin", form)
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimSpace(r.PostFormValue("token"))
	by, ok := c.identify(token, r.PostFormValue("name"))
	if !ok {
		c.Log.Warn("a sign-in was refused", "from", r.RemoteAddr)
		c.signInPage(w, r)
		return
	}
	claim := strconv.FormatInt(time.Now().Add(sessionLife).Unix(), 10) + ":" + url.QueryEscape(by)
	c.setSession(w, r, sign(token, claim)+":"+claim, int(sessionLife.Seconds()))
	http.Redirect(w, r, localPath(r.PostFormValue("next")), http.StatusSeeOther)
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	c.setSession(w, r, "", -1)
	http.Redirect(w, r, "/signin", http.StatusSeeOther)
}

func (c *console) setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

// localPath keeps a redirect within the console.
func localPath(path string) string {
	if u, err := url.Parse(path); err == nil && u.Scheme == "" && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") && !strings.Contains(path, `\`) {
		return path
	}
	return "/"
}
