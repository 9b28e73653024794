#include "weights/convolution.h"

namespace dbn {

static_assert(Geometry::kSitesPerPiece <= Preactivation::kMostRows);

Convolution::Convolution(Team& team, Geometry geometry, Tile filters)
    : Connection(filters),
      geometry_(std::move(geometry)),
      by_filter_(padded(hidden_units_), fan_in_) {
  whole_gradient_ = new_velocity();
  repack(team);
}

void Convolution::up(Team& team, States& visible, const Receiver& receive) const {
  const Matrix& images = visible.values(team);
  team.parallel_for(visible.rows() * geometry_.pieces(), [&](int task) {
    const int row = task / geometry_.pieces();
    const Range piece = geometry_.piece(task % geometry_.pieces());
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      alignas(64) float values[Geometry::kSitesPerPiece * kPanel];
      // Pooling, which costs most, can do with half a panel.
      const int columns =
          pool_size() > 1 && filters_of(panel).size() <= kPanel / 2 ? kPanel / 2 : kPanel;
      const Preactivation x{panel,
                            {row * sites() + piece.begin, row * sites() + piece.end},
                            {values, kPanel, piece.size(), columns}};
      kernels().multiply(geometry_.patches(images.row(row), piece), tile(panel), {x.values});
      receive(x);
    }
  });
}

void Convolution::down(Team& team, States& hidden, const Receiver& receive) const {
  team.parallel_for(hidden.rows() / sites(), [&](int row) {
    thread_local Matrix image, scratch;
    image.reshape(1, visible_units());
    std::fill_n(image.row(0), padded(visible_units()), 0.0f);
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      add_down(hidden, row, panel, image.row(0), scratch);
    }
    for (int panel = 0; panel < panels_in(visible_units()); ++panel) {
      receive({panel, {row, row + 1}, image.panel(panel, {0, 1})});
    }
  });
}

// Adds one panel's part of W h to an image. Few binary units are on, so each just adds its filter
// to its patch.
void Convolution::add_down(const States& hidden, int row, int panel, float* image,
                           Matrix& scratch) const {
  const Range rows{row * sites(), (row + 1) * sites()}, filters = filters_of(panel);
  if (!hidden.binary()) {
    return geometry_.add_transposed(hidden.real_values().tile(rows, filters),
                                    columns_of(tile(panel), {0, filters.size()}), image, scratch);
  }
  scratch.reshape(1, fan_in_);
  float* patch = scratch.row(0);
  const std::uint64_t* on = hidden.bits().at(panel, rows.begin);
  for (int site = 0; site < rows.size(); ++site) {
    if (!on[site]) continue;
    kernels().sum_chosen_rows(by_filter_.tile(filters), on[site], patch);
    geometry_.add_patch(patch, site, image);
  }
}

void Convolution::ascend(Team& team, const Step& step) {
  const auto mean_of = [&](Phase& phase, float sign) {
    const auto hidden = [&phase, this](int image, Range some, int panel, Tile out) {
      const int first = image * sites();
      copy(phase.hidden_means.tile(panel, {first + some.begin, first + some.end}), out);
    };
    return FilterGradient::Term{phase.visible.values(team), hidden,
                                sign / float(phase.visible.rows() * sites())};
  };
  gradient_.compute(team, geometry_, hidden_units_,
                    {mean_of(step.data, +1), mean_of(step.model, -1)});
  owners(team).for_each_square(team, [&](Range taps, int panel) {
    gradient_.read(taps, panel, whole_gradient_.at(panel, taps.begin));
    if (step.visit)
      step.visit(
          {taps, panel, weights_.at(panel, taps.begin), whole_gradient_.at(panel, taps.begin)});
  });
  if (step.all_reduce)
    step.all_reduce(whole_gradient_.memory().data(), whole_gradient_.memory().size());
  Largest largest;
  owners(team).for_each_square(team, [&](Range taps, int panel) {
    const Moved rows{step.rule, weights_.at(panel, taps.begin),
                     step.velocity.at(panel, taps.begin)};
    largest.include(
        kernels().momentum_step(rows, whole_gradient_.at(panel, taps.begin), taps.size()));
    transpose(taps, panel);
  });
  largest_ = largest.value(team);
}

void Convolution::tie(float* values) const {
  const int channels = geometry_.channels(), pixels = visible_units() / channels;
  for (int row = pixels - 1; row > 0; --row) {
    for (int c = 0; c < channels; ++c) values[c] += values[row * channels + c];
  }
  for (int c = 0; c < channels; ++c) values[c] /= float(pixels);
  for (int row = 1; row < pixels; ++row) std::copy_n(values, channels, values + row * channels);
}

const FloatPanels& Convolution::hidden_means_by_row(Team& team, Phase& phase) const {
  phase.over_sites.reshape(phase.visible.rows(), hidden_units_);
  team.parallel_for(phase.visible.rows(), [&](int row) {
    for (int panel = 0; panel < panels_in(hidden_units_); ++panel) {
      const Tile means = phase.hidden_means.tile(panel, {row * sites(), (row + 1) * sites()});
      fill(phase.over_sites.tile(panel, {row, row + 1}), 0);
      kernels().add_column_sums(columns_of(means, {0, filters_of(panel).size()}),
                                1 / float(sites()), phase.over_sites.at(panel, row));
    }
  });
  return phase.over_sites;
}

void Convolution::repack(Team& team) {
  owners(team).for_each_square(team, [&](Range taps, int panel) { transpose(taps, panel); });
  largest_ = find_largest();
}

void Convolution::transpose(Range taps, int panel) {
  kernels().transpose(weights_.tile(panel, taps),
                      by_filter_.tile({panel * kPanel, (panel + 1) * kPanel}, taps));
}

}  // namespace dbn
