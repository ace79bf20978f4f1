# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The page, its style, and one script with Debian's Preact, D3 and Chart.js in it, so that it works offline.
file(GLOB sources CONFIGURE_DEPENDS *.ts *.tsx *.css *.html)
set(out ${PROJECT_BINARY_DIR}/../share/weft/dashboard)
add_custom_command(
  OUTPUT ${out}/main.js
  COMMAND env NODE_PATH=/usr/share/nodejs esbuild main.tsx style.css index.html --bundle --minify
          --tsconfig-raw={} --jsx-factory=h --main-fields=browser,module,main
          --loader:.html=copy --target=es2022 --log-level=warning --outdir=${out}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${sources}
  VERBATIM)
add_custom_target(dashboard ALL DEPENDS ${out}/main.js)
