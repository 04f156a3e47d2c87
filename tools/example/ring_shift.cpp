// A benchmark of your own: each rank passes a buffer to the next. Assay supplies the flags, the
// timing, the check of every byte, the watchdog and the result file.

#include <assay.h>

namespace {

using namespace assay;

class RingShift final : public Fixture {
 public:
  explicit RingShift(const CaseName& name) : bytes_(name.bytes()) {}

  Work prepare() override {
    buffers_ = allocate(host(), {bytes_, bytes_});
    input({&host(), buffers_[0], bytes_, data_of(communicator().rank())});
    output({&host(), buffers_[1], bytes_, data_of(neighbour(-1))});
    return {.amount = {.bytes = static_cast<double>(bytes_)}, .communicates = true};
  }

  void launch() override {
    const int count = static_cast<int>(bytes_);
    check_mpi(MPI_Sendrecv(buffers_[0], count, MPI_BYTE, neighbour(1), 0, buffers_[1], count,
                           MPI_BYTE, neighbour(-1), 0, communicator().mpi(), MPI_STATUS_IGNORE),
              "MPI_Sendrecv");
  }

 private:
  int neighbour(int step) const {
    return (communicator().rank() + communicator().size() + step) % communicator().size();
  }
  TransferPattern data_of(int rank) const { return {DataType::u8, shared_seed(), rank}; }

  std::uint64_t bytes_;
  std::vector<void*> buffers_;
};

void add_ring_shift(Catalogue& catalogue) {
  catalogue.declare<RingShift>({
      .name = {"ring", "shift", "host", "u8"},
      .description = {Scope::job, Component::network, Steadiness::noisy},
      .axes = {catalogue.size_axis({.all = size_range(kKiB, 64 * kMiB), .usual = {kMiB}}),
               {"ranks", AxisValues{std::to_string(catalogue.job().ranks)}}},
      .traits = {.among_ranks = true},
      .adjust =
          [](const CaseName& name, CaseTraits& traits) {
            if (name.bytes() >= 2 * kGiB)
              traits.impossible = "one MPI message holds less than 2 GiB";
          },
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_suite({.families = {add_ring_shift}}, {argv + 1, argv + argc});
}
