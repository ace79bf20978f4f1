// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/image.hpp"

#include "base/failure.hpp"
#include "base/parse.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::qemu {

Path installation() {
    const Path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return folder.filename() == "bin" ? folder.parent_path()
                                      : folder.parent_path().parent_path(); // lib/weft
}

Path installed_source(const Path& path) { return installation() / "share/weft/source" / path; }

Layer Layer::locate(const std::string& name) {
    const Captured result = capture({image_script("image"), "where", name});
    if (result.status != 0) {
        throw Failure(Status::lab, "{}\nweft's own files are incomplete; build or install it again",
                      result.output);
    }
    return {result.output};
}

Layer Layer::obtain(const std::string& name) {
    const Captured result = run_job({image_script("image"), "layer", name});
    if (result.status != 0) {
        throw Failure(Status::lab, "the image lacks its layer \"{}\", for the reason above", name);
    }
    return {result.output};
}

bool Layer::is_container() const {
    std::error_code missing;
    return std::filesystem::equivalent(root(), "/", missing);
}

Arguments Layer::enter(const Arguments& binds, const Arguments& command) const {
    Arguments line{image_script("enter"), root()};
    append(line, binds);
    line.emplace_back("--");
    append(line, command);
    return line;
}

BootFiles BootFiles::obtain(const std::string& kernel, Architecture architecture,
                            const Path& rdma_core) {
    const Captured result =
        run_job({image_script("outfit"), kernel, name_of(architecture), rdma_core});
    if (result.status != 0) {
        throw Failure(Status::lab,
                      "the driver or the provider was not built, for the reason above");
    }
    const Arguments lines = split(result.output, "\n");
    return {lines.at(0), lines.at(1), lines.at(2), lines.at(3), {lines.begin() + 4, lines.end()}};
}

Path added_disk(Architecture architecture, const Arguments& packages, const Arguments& scripts) {
    Arguments command{image_script("extend-image"), name_of(architecture),
                      boost::join(packages, " ")};
    append(command, scripts);
    const Captured result = run_job(command);
    if (result.status != 0) {
        throw Failure(Status::lab, "--package or --setup failed, for the reason above");
    }
    return result.output;
}

Path unpacked_disk(const Path& disk) {
    const Captured result = run_job({image_script("unpack-disk"), disk});
    if (result.status != 0) {
        throw Failure(Status::lab, "the added packages were not unpacked, for the reason above");
    }
    return result.output;
}

} // namespace weft::qemu
