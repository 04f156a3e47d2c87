#include <algorithm>

#include <gmock/gmock.h>

#include "tests/tools/triage/logs.h"
#include "tools/assay/triage/finding.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using triage::Kind;

const char* const kBadWrite = "Invalid __global__ write of size 4 bytes";

std::string one_error(const std::string& report) { return banner() + report + summary(1); }

TEST(Locations, EveryLayoutGivesTheKernelAndThePlace) {
  struct Case {
    std::string location, kernel, place;
  };
  for (const Case& each : std::vector<Case>{
           {"blur(float *, int)+0x70 in blur.cu:6", "blur", "blur.cu:6"},
           {"blur(float *, int)+0x70", "blur", "0x70"},
           {"0x00000070 in blur(float*, int)", "blur", "0x00000070"},
           {"0x70 in /src/blur.cu:6:img::blur(float *)", "img::blur", "/src/blur.cu:6"},
           {"0x70 in C:\\My Code\\blur.cu:6:blur(float *)", "blur", "C:\\My Code\\blur.cu:6"},
           {"void blur<float, (int)3>(T1 *, void (*)(int))+0x70 in b.cuh:9", "blur<float, (int)3>",
            "b.cuh:9"},
           {"unsigned char pick<unsigned char>(T1)+0x70", "pick<unsigned char>", "0x70"},
           {"(anonymous namespace)::blur(float *)+0x70", "(anonymous namespace)::blur", "0x70"},
           {"0x70 in _Z4blurPf", "_Z4blurPf", "0x70"}}) {
    const auto outcome = outcome_of(one_error(in_kernel(kBadWrite, each.location)));
    ASSERT_EQ(outcome.findings.size(), 1U) << each.location;
    EXPECT_EQ(outcome.findings[0].kernel, each.kernel);
    EXPECT_EQ(outcome.findings[0].place, each.place);
  }
}

TEST(Locations, TheKernelIsTheOutermostDeviceFrame) {
  for (const char* frame : {"Device Frame: blur(float *)+0x30 in blur.cu:44",
                            "Device Frame:/src/blur.cu:44:blur(float *) [0x30]",
                            "Device Frame:blur(float*) (blur(float*) : 0x30)"}) {
    const auto outcome = outcome_of(one_error(marked(
        {kBadWrite, "at store(int)+0xb0 in io.cuh:3", "Device Frame: row(int)+0x10 in io.cuh:9",
         frame, "Device Frame:NVIDIA Internal [0x520]"})));
    EXPECT_THAT(outcome.kernels(), ElementsAre("blur")) << frame;
    EXPECT_EQ(outcome.findings.at(0).function, "store");
    EXPECT_EQ(outcome.findings.at(0).place, "io.cuh:3");
  }
}

TEST(Findings, EveryKindInTheUsersCodeIsAnError) {
  for (const auto& [title, kind] : std::vector<std::pair<std::string, Kind>>{
           {"Invalid __shared__ read of size 8", Kind::invalid_access},
           {"Misaligned Shared or Local Address", Kind::invalid_access},
           {"Malloc/Free error encountered : Double free", Kind::invalid_access},
           {"Uninitialized __global__ memory read of size 4 bytes", Kind::uninitialized},
           {"Barrier error detected. Divergent thread(s) in warp.", Kind::barrier},
           {"Warning: Potential invalid __shared__ read of size 4 bytes", Kind::race},
           {"A kind of report that a later version adds", Kind::other}}) {
    const auto outcome = outcome_of(one_error(in_kernel(title, "blur()+0x10")));
    EXPECT_EQ(name_of(outcome.verdict()), "errors") << title;
    ASSERT_EQ(outcome.findings.size(), 1U) << title;
    EXPECT_EQ(outcome.findings[0].kind, kind) << title;
    EXPECT_THAT(outcome.kernels(), ElementsAre("blur"));
  }
}

TEST(Findings, AWarningIsAnError) {
  const auto outcome = outcome_of(marked(
      {"Warning: (Warp Level Programming) Potential RAW hazard detected at __shared__ 0x8 in block",
       "    Write Thread (3,0,0) at sum(int *)+0x60 in sum.cu:12",
       "    Read Thread (2,0,0) at sum(int *)+0x90 in sum.cu:19",
       "RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"}));
  EXPECT_EQ(name_of(outcome.verdict()), "errors");
  EXPECT_EQ(outcome.findings.at(0).place, "sum.cu:12");
  EXPECT_THAT(outcome.findings.at(0).other_places, ElementsAre("sum.cu:19"));
}

TEST(Findings, LeaksFromOnePlaceAddUp) {
  const auto outcome =
      outcome_of(banner() + marked({"Leaked 1,024 bytes at 0x7f00"}) + backtrace("solver") +
                 marked({"Leaked 64 bytes at 0x7f80"}) + backtrace("solver") + summary(2));
  ASSERT_EQ(outcome.findings.size(), 1U);
  EXPECT_EQ(outcome.findings[0].count, 2U);
  EXPECT_EQ(outcome.findings[0].leaked_bytes, 1088U);
}

TEST(Findings, RepeatsFoldWithTheirCountsAndRanks) {
  for (const std::string_view shape : {"#: ", "[1,#]<stdout>:", "[#] ", "> [rank#]: "}) {
    const std::string log = banner() + race("blur()", "+0x40 in a.cu:5") +
                            race("blur()", "+0x80 in a.cu:5") + race("blur()", "+0xc0 in a.cu:9") +
                            race_summary(3);
    std::string mixed;
    for (const std::string_view line : split(trim(log), '\n')) {
      for (const char rank : {'0', '1', '3'}) {
        std::string label(shape);
        std::ranges::replace(label, '#', rank);
        mixed += labelled(label, line);
      }
    }
    const auto outcome = outcome_of(mixed);
    ASSERT_EQ(outcome.findings.size(), 2U) << shape;
    EXPECT_EQ(outcome.findings[0].count, 6U);
    EXPECT_EQ(outcome.findings[0].hazards, 6U * 64);
    EXPECT_THAT(outcome.findings[0].ranks, ElementsAre(0, 1, 3));
    EXPECT_EQ(outcome.cause(), "");
  }
}

TEST(Findings, RanksInStepWithoutLabelsAreBothCounted) {
  const std::string log = one_error(api_error("libnccl.so.2"));
  std::string doubled;
  for (const auto line : split(trim(log), '\n')) doubled += labelled("", line) + labelled("", line);
  const auto outcome = outcome_of(doubled);
  EXPECT_EQ(name_of(outcome.verdict()), "library_only");
  EXPECT_EQ(outcome.findings.at(0).count, 2U);
}

TEST(Findings, SurviveOutputGluedInFrontAndLostLineEnds) {
  const std::string log = one_error(in_kernel(kBadWrite, "blur()+0x10 in a.cu:2"));
  std::string one_line = log;
  std::ranges::replace(one_line, '\n', ' ');
  for (const std::string& changed :
       {labelled("step 5 of 9...", log), one_line, labelled("\x1b[31m", log),
        banner() + "[====" + in_kernel(kBadWrite, "blur()+0x10 in a.cu:2") + summary(1)}) {
    const auto outcome = outcome_of(changed);
    EXPECT_THAT(outcome.kernels(), ElementsAre("blur")) << changed;
    EXPECT_EQ(outcome.cause(), "");
  }
}

TEST(Findings, ALineOfMegabytesLosesNothing) {
  std::string log = banner();
  for (int i = 0; i < 8000; ++i) log += vendor_race();
  log += race_summary(8000);
  std::ranges::replace(log, '\n', ' ');
  const auto outcome = outcome_of(log);
  EXPECT_EQ(name_of(outcome.verdict()), "library_only");
  EXPECT_EQ(outcome.findings.size(), 1U);
  EXPECT_EQ(outcome.findings.at(0).hazards, 8000U * 64);
}

TEST(VendorCode, IsKnownByTheWholeName) {
  for (const char* kernel :
       {"ampere_sgemm_128x64_nn", "sm90_xmma_gemm_f64f64_f64f64_f64_nn_n_execute_kernel",
        "void cutlass::Kernel2<cutlass_80_tensorop_d884gemm_32x32_16x5_nn_align1>(T1::Params)",
        "_ZN7cutlass7Kernel2I22cutlass_80_simt_sgemm_EEvNT_6ParamsE",
        "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096>)"}) {
    EXPECT_EQ(verdict_of(banner() + race(kernel) + race_summary(1)), "library_only") << kernel;
  }
  for (const char* kernel :
       {"my_dgemm(double *)", "dgemm", "sgemm_128x128(float *)", "my_ampere_sgemm_128x64_nn",
        "cublas_like_gemm", "nccl_pack(float *)", "wrap(ncclDevKernel_Args *)",
        "void cutlass::Kernel<cutlass::gemm::kernel::Gemm<float>>(T1)",
        "void cub::DeviceReduceKernel<MyOp>(T1)"}) {
    EXPECT_EQ(verdict_of(banner() + race(kernel) + race_summary(1)), "errors") << kernel;
  }
}

TEST(VendorCode, AKernelWithLineNumbersIsTheUsersWhateverItsName) {
  EXPECT_EQ(verdict_of(race("ampere_sgemm_128x64_nn", "+0x40 in mine.cu:3") + race_summary(1)),
            "errors");
}

TEST(VendorCode, ARaceWithOneSideInTheUsersCodeIsTheUsers) {
  EXPECT_EQ(verdict_of(marked({"Error: Race reported between Write access at nvjet_sm90_a+0x10",
                               "    and Read access at callback()+0x20 [2 hazards]"}) +
                       race_summary(1)),
            "errors");
}

TEST(VendorCode, TheFirstCallerOutsideCudaDecidesInEveryLayout) {
  const std::string title = marked(
      {"Program hit cudaErrorInvalidValue (error 1) due to \"x\" on CUDA API call to cudaFree.",
       "    Saved host backtrace up to driver entry point at error"});
  const auto layouts = [](const std::string& first, const std::string& second) {
    return std::vector{
        marked({"Host Frame:/lib/libcuda.so.1 [0x1]", "Host Frame:/lib/" + first + " [0x2]",
                "Host Frame:/lib/" + second + " (run + 0x3) [0x4]"}),
        marked({"Host Frame: [0x1]", "   in /lib/libcuda.so.1", "Host Frame:cudaFree [0x2]",
                "   in /lib/libcudart.so.12", "Host Frame:f(int) in a.cc:3 [0x3]",
                "   in /lib/" + first, "Host Frame:run [0x4]", "   in /lib/" + second}),
        marked({"Host Frame: cudaFree [0x1] in libcudart.so.13",
                "Host Frame: f(int) in a.cc:3 [0x2] in " + first,
                "Host Frame: run [0x3] in " + second})};
  };
  for (const std::string& frames : layouts("libnccl.so.2", "libmine.so")) {
    EXPECT_EQ(verdict_of(one_error(title + frames)), "library_only") << frames;
  }
  for (const std::string& frames : layouts("libmine.so", "libnccl.so.2")) {
    EXPECT_EQ(verdict_of(one_error(title + frames)), "errors") << frames;
  }
  EXPECT_EQ(verdict_of(one_error(title)), "errors");
  EXPECT_EQ(verdict_of(one_error(api_error("/opt/libnccl.so.2/solver"))), "errors");
}

TEST(VendorCode, AnApiErrorInAnyLibrarysStartUpIsNotTheUsers) {
  const auto verdict = [](const std::string& call, const std::string& caller,
                          const std::string& outer) {
    return verdict_of(one_error(marked(
        {"Program hit cudaErrorSome (error 3) due to \"x\" on CUDA API call to " + call + ".",
         "    Saved host backtrace up to driver entry point at error",
         "Host Frame: [0x1] in libcuda.so.1", "Host Frame: " + caller, "Host Frame: " + outer,
         "Host Frame: main [0x4] in app"})));
  };
  const std::string run = "run [0x3] in app";
  const std::string stripped = "[0x2] in libacme.so.3";
  EXPECT_EQ(verdict("cuMemCreate", "acme_init_device in a.c:7 [0x2] in libacme.so.3", run),
            "library_only");
  EXPECT_EQ(verdict("cudaFree", stripped, "acme::Runtime::lazyInitialize() [0x3] in libacme.so.3"),
            "library_only");
  EXPECT_EQ(verdict("cudaFree", stripped, "call_init [0x3] in ld-linux-x86-64.so.2"),
            "library_only");
  EXPECT_EQ(verdict("cuCtxGetDevice", stripped, run), "library_only");
  EXPECT_EQ(verdict("cudaMalloc", "acme_init [0x2] in libacme.so.3", run), "library_only");
  EXPECT_EQ(verdict("cudaMalloc", "init_weights [0x2] in libmodel.so", run), "errors");
  EXPECT_EQ(verdict("cudaFree", "detect_edges(float*) [0x2] in libvision.so", run), "errors");
  EXPECT_EQ(verdict("cudaFree", stripped, run), "errors");
  EXPECT_EQ(verdict("cudaFree", stripped, "init [0x3] in app"), "errors");
  EXPECT_EQ(verdict("cudaFree", stripped, "slot_tp_init [0x3] in libpython3.12.so.1.0"), "errors");
  EXPECT_EQ(verdict("cudaFree", "finite_volume [0x2] in libacme.so.3", run), "errors");
  EXPECT_EQ(verdict("cudaLaunchKernel", "init_arrays [0x2] in libacme.so.3", run), "errors");
  EXPECT_EQ(verdict("cuCtxGetDevice", "init [0x2] in app", run), "errors");
}

TEST(VendorCode, OneFrameIsEnoughToShowALibrarysStartUp) {
  const auto verdict = [](const std::string& frame) {
    return verdict_of(one_error(marked(
        {"Program hit CUDA_ERROR_SOME (error 3) due to \"x\" on CUDA API call to cuMemCreate.",
         "    Saved host backtrace up to driver entry point at error", "Host Frame: " + frame})));
  };
  for (const char* frame :
       {"acme_init [0x2] in libacme.so", "_GLOBAL__sub_I_pool.cpp [0x2] in libacme.so",
        "__cudaRegisterFatBinary [0x2] in libacme.so", "acme_start_up [0x2] in libacme.so",
        "acme_open_device [0x2] in libacme.so", "cuFileInit [0x2] in libcufile.so.0"}) {
    EXPECT_EQ(verdict(frame), "library_only") << frame;
  }
  // The driver stands above every caller, so its frame alone excuses nobody.
  for (const char* frame : {"[0x2] in libcuda.so.1", "_GLOBAL__sub_I_main.cpp [0x2] in app",
                            "solve [0x2] in libacme.so"}) {
    EXPECT_EQ(verdict(frame), "errors") << frame;
  }
}

TEST(VendorCode, ALaterBacktraceDoesNotExcuseTheUsersRace) {
  EXPECT_EQ(verdict_of(banner() + race("blur()") + backtrace("libnccl.so.2") + race_summary(1)),
            "errors");
}

TEST(VendorCode, BadPointersAndUnwrittenDataFailThereToo) {
  for (const std::string& report :
       {in_kernel(kBadWrite, "nvjet_sm90_a+0x10", "libcublasLt.so.13"),
        in_kernel("Uninitialized __global__ memory read of size 4", "k+0x10", "libcublas.so.13"),
        api_error("libnccl.so.2", 700)}) {
    const auto outcome = outcome_of(one_error(report));
    EXPECT_EQ(name_of(outcome.verdict()), "errors") << report;
    EXPECT_NE(outcome.findings.at(0).vendor_reason, "");
  }
}

TEST(VendorCode, TheDriversOwnWordsBelongToTheCallAfterThem) {
  EXPECT_EQ(verdict_of(banner() + marked({"CUDA API Error: No kernel image for this device"}) +
                       api_error("libnccl.so.2") + summary(2)),
            "library_only");
}

TEST(VendorCode, CanBeExtendedButOnlyWithAReason) {
  const std::string log = race("acme::fft(float *)", "+0x10 in fft.cu:3") + race_summary(1);
  EXPECT_EQ(outcome_of(log, "kernel acme::* Acme's ticket 12").findings.at(0).vendor_reason,
            "Acme's ticket 12");
  for (const char* entry : {"kernel acme::*", "kernal acme::* why", "skip acme* why",
                            "skip {a,} why", "skip a{b why"}) {
    EXPECT_THAT([&] { outcome_of(log, std::string("# mine\n") + entry); },
                testing::ThrowsMessage<UsageError>(HasSubstr("extra:2")));
  }
}

TEST(VendorCode, BracesInASkipEntryStandForEachAlternative) {
  triage::VendorCode vendor;
  vendor.add(LineReader::from_text("skip acme_{s,d}gemm_{32,64} why"));
  EXPECT_THAT(vendor.names_to_skip(),
              ElementsAre("acme_sgemm_32", "acme_sgemm_64", "acme_dgemm_32", "acme_dgemm_64"));
}

TEST(Flood, NeitherGrowsTheResultNorHidesTheUsersFinding) {
  std::string log = banner();
  for (int i = 0; i < 5000; ++i) log += race("nvjet_" + std::to_string(i));
  const auto outcome = outcome_of(log + race("blur()") + race_summary(5001));
  EXPECT_LT(outcome.findings.size(), 2000U);
  EXPECT_EQ(outcome.findings.at(0).kernel, "blur");
  std::uint64_t reports = 0;
  for (const auto& finding : outcome.findings) reports += finding.count;
  EXPECT_EQ(reports, 5001U);
}

TEST(Summary, FitsOneScreenAndStillShowsBothSides) {
  std::string log = banner();
  for (int i = 0; i < 50; ++i) {
    log += race("own\a" + std::to_string(i) + std::string(300, 'x')) +
           race("nvjet_" + std::to_string(i));
  }
  const auto outcome = outcome_of(log + "srun: error: n1: task 0: Killed\nSTATUS=137\n");
  const std::string text = render_text(outcome);
  EXPECT_LE(std::ranges::count(text, '\n'), 24);
  for (const auto line : split(text, '\n')) EXPECT_LE(line.size(), 100U) << line;
  EXPECT_THAT(text, testing::AllOf(HasSubstr("nvjet_0"), HasSubstr("likely"), HasSubstr("Killed"),
                                   testing::Not(HasSubstr("\a"))));
  EXPECT_THAT(render_text(outcome, true), HasSubstr("nvjet_49"));
}

}  // namespace
}  // namespace assay::test
