#pragma once

#include "rbm/rbm.h"

namespace dbn {

// Gibbs sampling of the visible units that are NaN in `known`, given the others, from `start`.
// Leaves their conditional means, averaged over all but the first quarter of the sweeps; or, with
// `draw`, their last sample. For means every row gets the same noise, so that none depends on its
// place in the file.
inline void impute(Team& team, const Rbm& rbm, const Rows& start, const Rows& known, int sweeps,
                   bool draw, Draws draws, Tile out) {
  Clamp clamp{{known.count, known.columns}, {known.count, known.columns}, 0};
  known.read(clamp.known.tile());
  draws.same_in_every_row = !draw;
  States visible, hidden;
  rbm.visible_layer.observe(team, start, draws.data(), visible);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    clamp.weight = sweep < sweeps / 4 ? 0 : 1 / float(sweeps - sweeps / 4);
    rbm.hidden_given_visible(team, visible, draws.hidden(sweep), nullptr, &hidden);
    rbm.visible_given_hidden(team, hidden, draws.visible(sweep), visible, nullptr, &clamp);
  }
  copy((draw ? visible.values(team) : clamp.means).tile(), out);
}

}  // namespace dbn
