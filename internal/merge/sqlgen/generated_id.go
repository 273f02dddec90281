package sqlgen

import (
	"slices"
)

// Where the application draws the handle from a sequence, a local row can have an upstream row's handle by coincidence.

// generatedID is the layout's GeneratedID.
func (s *Spec) generatedID() string {
	for _, f := range s.Locator() {
		if s.Inserts && s.Config.Adopt == "" && f.Role == RoleHandle && s.Table.Column(f.Column).Sequence != "" {
			return f.Column
		}
	}
	return ""
}

// peersWithGeneratedID lists those whose generated id is in this couple's handle too.
func (s *Spec) peersWithGeneratedID() []*Layout {
	return slices.DeleteFunc(slices.Clone(s.Peers), func(p *Layout) bool { return s.find(RoleHandle, p.GeneratedID) == nil })
}

// MayCollide reports whether the row that has an upstream row's handle may be another's.
func (s *Spec) MayCollide() bool {
	return s.GeneratedID != "" || !s.Inserts && len(s.peersWithGeneratedID()) > 0
}

// HasLocalID is true, after JoinPeers, where no peer has the id of the row target from upstream.
func (s *Spec) HasLocalID() string {
	id := s.GeneratedID
	if !s.Inserts {
		id = s.peersWithGeneratedID()[0].GeneratedID
	}
	givers := slices.DeleteFunc(slices.Clone(s.Peers), func(p *Layout) bool { return !p.Inserts || p.synced(id) == nil })
	return anyOf(each(givers, func(p *Layout) string { return p.Alias() + ".state <> 'new'" })) + " IS NOT TRUE"
}

// PeerCollides is true, after JoinPeers, where a peer has found the id of the row target to be a collision.
// Two couples that insert must not wait for each other, so after its first run each heeds only earlier ones.
func (s *Spec) PeerCollides() string {
	return anyOf(each(s.peersWithGeneratedID(), func(p *Layout) string {
		collides := p.Alias() + ".reason = couplet.collision()"
		if s.Inserts && !slices.Contains(s.After, p.ID) {
			collides += " AND NOT run.has_run"
		}
		return collides
	}))
}
