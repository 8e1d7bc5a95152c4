#include "cli/python_pipeline.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/json.h"

namespace lakesweep {

PipelineParts RenderPythonPipeline(const std::string& file) {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // Through variables, so that the shell reads no name as code. An environment has its own Python
  // beside the command; a build or an archive has the package there instead.
  setenv("LAKESWEEP_PIPELINE", file.c_str(), 1);
  setenv("LAKESWEEP_FOLDER", folder.c_str(), 1);
  setenv("LAKESWEEP_PYTHON",
         std::filesystem::exists(folder / "python3") ? (folder / "python3").c_str() : "python3", 0);
  // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor)
  FILE* output = popen(
      R"(PYTHONPATH="$LAKESWEEP_FOLDER/modules${PYTHONPATH:+:$PYTHONPATH}" "$LAKESWEEP_PYTHON" -m lakesweep.pipelines "$LAKESWEEP_PIPELINE")",
      "r");
  std::string script;
  std::array<char, 4096> buffer{};
  while (output != nullptr && std::feof(output) == 0 && std::ferror(output) == 0)
    script.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), output));
  if (output == nullptr || pclose(output) != 0)
    throw Failed("PIPELINE_FAILED",
                 "Python could not run {}, as it says above. LAKESWEEP_PYTHON chooses the "
                 "interpreter. Nothing was changed.",
                 file);
  const Json reply = ParseJson(script, "Python's reply");
  if (const auto error = Member<std::string>(reply, "error"))
    throw Failed(reply.at("error_class"), "{} Nothing was changed.", *error);
  return reply.at("parts");
}

}  // namespace lakesweep
